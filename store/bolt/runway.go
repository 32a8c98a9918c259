package bolt

import (
	"os"

	"go.etcd.io/bbolt"
)

// runwaySize is small, since a large payload gains nothing from it and would only be written twice.
const runwaySize = 1 << 20

var zeros [runwaySize]byte

// runway keeps zeros written ahead of the last page in use. bbolt grows its file with a hole,
// and a sync that fills part of a hole must also save the file system's own records, which
// takes nearly as long again. PostgreSQL fills its log files for the same reason.
type runway struct {
	file *os.File
	end  int64
}

// open serves as [bbolt.Options.OpenFile].
func (r *runway) open(path string, flag int, mode os.FileMode) (_ *os.File, err error) {
	r.file, err = os.OpenFile(path, flag, mode)
	return r.file, err
}

// extend must be given the open write transaction, since only its commit can use the pages past its size.
// Nothing depends on the zeros, so a disk that refuses them is left for that commit to report.
func (r *runway) extend(btx *bbolt.Tx) {
	used := btx.Size()
	if r.end-used > runwaySize/8 {
		return
	}
	info, err := r.file.Stat()
	if err != nil {
		return
	}
	from := max(r.end, used)
	r.end = min(used+runwaySize, info.Size())
	if from < r.end { // bbolt alone sets the file's size
		_, _ = r.file.WriteAt(zeros[:r.end-from], from)
	}
}
