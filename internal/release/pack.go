package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"time"
)

// file is an entry of an archive. Nothing of it comes from the builder's file system, which
// would add its user's name and umask, and on Windows has no executable bit.
type file struct {
	name string
	mode fs.FileMode
	data []byte
}

// pack puts files under a folder, in the kind of archive that a system opens, and names the archive.
func pack(folder, system string, files []file) (name string, _ []byte, err error) {
	var archive bytes.Buffer
	if system == "windows" {
		err = packZip(&archive, folder, files)
		return folder + ".zip", archive.Bytes(), err
	}
	err = packTar(&archive, folder, files)
	return folder + ".tar.gz", archive.Bytes(), err
}

func packTar(w io.Writer, folder string, files []file) error {
	zipped := gzip.NewWriter(w)
	archive := tar.NewWriter(zipped)
	for _, f := range files {
		if err := archive.WriteHeader(&tar.Header{Name: folder + "/" + f.name, Mode: int64(f.mode), Size: int64(len(f.data)), ModTime: time.Now().Truncate(time.Second)}); err != nil {
			return err
		}
		if _, err := archive.Write(f.data); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), zipped.Close())
}

func packZip(w io.Writer, folder string, files []file) error {
	archive := zip.NewWriter(w)
	for _, f := range files {
		entry, err := archive.CreateHeader(&zip.FileHeader{Name: folder + "/" + f.name, Method: zip.Deflate, Modified: time.Now()})
		if err != nil {
			return err
		}
		if _, err := entry.Write(f.data); err != nil {
			return err
		}
	}
	return archive.Close()
}
