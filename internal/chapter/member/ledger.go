package member

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/ed25519"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/lockedfile"

	"github.com/parley-relay/parley/internal/chapter/protocol"
	"github.com/parley-relay/parley/internal/format/wire"
)

const maxEntry = 64 << 10

var firstHash = strings.Repeat("0", 64)

// Ledger is the path of a file with a line for each signed request. Each line is signed and
// holds the hash of the one before, so only lines at the very end can go unnoticed.
type Ledger string

type entry struct {
	Time     int64  `json:"ts"`
	Method   string `json:"method"`
	URL      string `json:"url"`
	Status   int    `json:"status"` // 0 if no answer came
	Response string `json:"response_sha256"`
	Previous string `json:"prev_hash"`
	Hash     string `json:"hash"`
	Sig      string `json:"sig"`
}

func (e entry) hash() string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%d:%s:%s:%d:%s:%s", e.Time, e.Method, e.URL, e.Status, e.Response, e.Previous)))
}

// Append records a request. It locks the file, so processes may share a ledger.
func (l Ledger) Append(key ed25519.PrivateKey, now time.Time, method, url string, status int, answer []byte) (err error) {
	f, err := lockedfile.OpenFile(string(l), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	e := entry{Time: now.Unix(), Method: method, URL: url, Status: status, Response: fmt.Sprintf("%x", sha256.Sum256(answer))}
	e.Previous, err = lastHash(f.File)
	if err != nil {
		return fmt.Errorf("the request was sent, but %s cannot be added to: %w; move the file aside to begin a new ledger", l, err)
	}
	e.Hash = e.hash()
	e.Sig = protocol.Sign(key, []byte(e.Hash))
	_, err = f.Write(append(wire.MustMarshal(e), '\n'))
	return err
}

func lastHash(f *os.File) (string, error) {
	size, err := f.Seek(0, io.SeekEnd)
	if err != nil || size == 0 {
		return firstHash, err
	}
	tail := make([]byte, min(size, maxEntry))
	if _, err := f.ReadAt(tail, size-int64(len(tail))); err != nil {
		return "", err
	}
	tail, whole := bytes.CutSuffix(tail, []byte("\n"))
	var last entry
	if !whole || wire.Unmarshal(tail[bytes.LastIndexByte(tail, '\n')+1:], &last) != nil {
		return "", errors.New("its last line is damaged")
	}
	return last.Hash, nil
}

// Verify checks every line, and returns how many there are.
func (l Ledger) Verify(key ed25519.PublicKey) (count int, err error) {
	data, err := lockedfile.Read(string(l))
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	lines, previous := bufio.NewScanner(bytes.NewReader(data)), firstHash
	for ; lines.Scan(); count++ {
		var e entry
		if wire.Unmarshal(lines.Bytes(), &e) != nil || e.Previous != previous || e.Hash != e.hash() || !protocol.Verify(key, []byte(e.Hash), e.Sig) {
			return count, fmt.Errorf("line %d of %s has been changed, or the line before it removed", count+1, l)
		}
		previous = e.Hash
	}
	return count, cmp.Or(err, lines.Err())
}
