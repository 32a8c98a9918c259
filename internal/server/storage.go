package server

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/parley-relay/parley/internal/domain/auth"
	"github.com/parley-relay/parley/internal/format/safefile"
	"github.com/parley-relay/parley/internal/format/wire"
	"github.com/parley-relay/parley/store"
	"github.com/parley-relay/parley/store/bolt"
	"github.com/parley-relay/parley/store/postgres"
)

// Storage says where a relay keeps its data and its master key.
type Storage struct {
	Dir         string
	DatabaseURL string // if set, Dir is not used
	MasterKey   string // if set, the key file is not used
}

// DataFile is the path of the bbolt file.
func (s Storage) DataFile() string { return filepath.Join(s.Dir, "parley.db") }

// KeyFile is the path of the master key.
func (s Storage) KeyFile() string { return filepath.Join(s.Dir, "master.key") }

// OpenStore opens the store, making an empty one if there is none.
func (s Storage) OpenStore(ctx context.Context) (store.Store, error) {
	if s.DatabaseURL != "" {
		return postgres.Open(ctx, s.DatabaseURL)
	}
	if err := os.MkdirAll(s.Dir, 0o700); err != nil {
		return nil, fmt.Errorf("make the data folder: %w", err)
	}
	db, err := bolt.Open(s.DataFile())
	if err != nil {
		return nil, err
	}
	// A file's commits are only as durable as the folder entries that lead to it.
	if err := errors.Join(safefile.SyncDir(s.Dir), safefile.SyncDir(filepath.Join(s.Dir, ".."))); err != nil && !errors.Is(err, fs.ErrPermission) {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// OpenMasterKey reads the master key. It makes one only for a store that has never had one.
func (s Storage) OpenMasterKey(ctx context.Context, db store.Store) (*auth.MasterKey, error) {
	if s.MasterKey != "" {
		return parseKey("PARLEY_MASTER_KEY", s.MasterKey)
	}
	if s.DatabaseURL != "" {
		return nil, errors.New("--database-url needs PARLEY_MASTER_KEY, the same on every node; for a new relay, make one with `openssl rand -base64 32`")
	}
	text, err := os.ReadFile(s.KeyFile())
	if errors.Is(err, fs.ErrNotExist) {
		text = []byte(auth.GenerateMasterKey() + "\n")
		err = s.createKeyFile(ctx, db, text)
	}
	if err != nil {
		return nil, err
	}
	return parseKey(s.KeyFile(), string(wire.FileText(text)))
}

func parseKey(source, text string) (*auth.MasterKey, error) {
	key, err := auth.ParseMasterKey(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	return key, nil
}

func (s Storage) createKeyFile(ctx context.Context, db store.Store, text []byte) error {
	if err := db.View(ctx, func(r store.Reader) error {
		if len(store.SigningKeys.Scan(r, store.Range{Limit: 1})) > 0 {
			return fmt.Errorf("%s holds data, but its master key is missing; put it back as %s, or set PARLEY_MASTER_KEY", s.Dir, s.KeyFile())
		}
		return nil
	}); err != nil {
		return err
	}
	return safefile.Write(s.KeyFile(), func(f *os.File) error {
		_, err := f.Write(text)
		return err
	})
}
