package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/cli/kit"
	"github.com/parley-relay/parley/internal/format/safefile"
	"github.com/parley-relay/parley/internal/server"
	"github.com/parley-relay/parley/relay"
	"github.com/parley-relay/parley/store"
	"github.com/parley-relay/parley/store/archive"
)

func printCounts(a *kit.App, counts archive.Counts, fields map[string]any) error {
	fields["counts"] = counts
	rows := kit.NewTable("table,rows", func(name string) []string { return []string{name, fmt.Sprint(counts[name])} })
	return rows.Print(a, fields, slices.Sorted(maps.Keys(counts)))
}

func backupCommand(a *kit.App) *cobra.Command {
	return a.Action(kit.Doc("backup [FILE]", "Save a backup of a running relay (admins only)", "parley backup", "parley backup /mnt/backups/monday.parley.gz").
		More("It holds one instant of all the data, on either engine, but not the master key."),
		func(ctx context.Context, c *client.Client, args []string) error {
			path := cmp.Or(args[0], time.Now().UTC().Format("parley-20060102-150405")+".backup.gz")
			if _, err := os.Lstat(path); err == nil {
				return fmt.Errorf("%s already exists; choose another name", path)
			}
			download, err := c.Backup(ctx)
			if err != nil {
				return err
			}
			defer download.Close()
			var counts archive.Counts
			if err := safefile.Write(path, func(f *os.File) (err error) {
				_, counts, err = archive.Verify(io.TeeReader(download, f))
				return err
			}); err != nil {
				return fmt.Errorf("no backup was saved: %w", err)
			}
			kit.Say("Saved and verified %s. It holds every payload, so keep it private.", path)
			kit.Say("It does not hold the master key, which a restored relay needs: keep a copy of master.key from the relay's data folder, or of its PARLEY_MASTER_KEY.")
			return printCounts(a, counts, map[string]any{"file": path})
		})
}

// withStore runs fn on a store that no relay is serving.
func withStore(ctx context.Context, storage server.Storage, fn func(store.Store) error) error {
	db, err := storage.OpenStore(ctx)
	if err != nil {
		return err
	}
	return errors.Join(fn(db), db.Close())
}

func restoreCommand(a *kit.App) *cobra.Command {
	var storage server.Storage
	var unchanged bool
	cmd := kit.Local(kit.Doc("restore FILE", "Load a backup into a new data folder or an empty database",
		"parley restore monday.parley.gz --data ./restored", "parley restore monday.parley.gz --database-url postgres://db.example.com/parley").
		More("Whatever was revoked after the backup comes back with it. So sessions, links and one-time codes end, calls are signed with a new key, "+
			"and calls are held until their owner has run `parley grants confirm`."),
		func(ctx context.Context, args []string) error {
			backup, err := os.Open(args[0])
			if err != nil {
				return err
			}
			defer backup.Close() //nolint:errcheck // it is only read
			header, _, err := archive.Verify(backup)
			if err == nil {
				_, err = backup.Seek(0, io.SeekStart)
			}
			if err != nil {
				return fmt.Errorf("nothing was restored from %s: %w", args[0], err)
			}
			return withStore(ctx, storage, func(db store.Store) error {
				var abandoned int
				counts, err := archive.Restore(ctx, db, backup, func() (err error) {
					abandoned, err = relay.AbandonOpenCalls(ctx, db)
					if err != nil || unchanged {
						return err
					}
					return relay.DistrustRestored(ctx, db, header.TakenAt)
				})
				if err != nil {
					return err
				}
				kit.Say("Restored the relay as it was at %s. Calls that were open then have ended as outcome_unknown: %d.", header.TakenAt.Format(time.RFC3339), abandoned)
				if !unchanged {
					kit.Say("Later revocations are undone, so sessions, links and one-time codes have ended, and calls will be signed with a new key.")
					kit.Say("Calls are held until their owner has seen what is live and confirmed it, in the console or with `parley grants confirm`.")
					kit.Say("Suspend again any user who was suspended after the backup.")
				}
				kit.Say("Before you serve it, give it the same master key: as PARLEY_MASTER_KEY or, with bbolt, as %s.", storage.KeyFile())
				return printCounts(a, counts, map[string]any{"taken_at": header.TakenAt, "open_calls_ended": abandoned})
			})
		})
	storageFlags(cmd, &storage)
	cmd.Flags().BoolVar(&unchanged, "unchanged", false, "the relay has not served since the backup: keep its sessions, links and keys, and hold no calls")
	return cmd
}

func migrateCommand(a *kit.App) *cobra.Command {
	var target server.Storage
	cmd := kit.Local(kit.Doc("migrate", "Copy a stopped relay from its data folder into an empty PostgreSQL database",
		"parley migrate --data ./parley-data --database-url postgres://db.example.com/parley").
		More("Everything is copied, open calls included, then read back and compared. The folder is left as it was."),
		func(ctx context.Context, _ []string) error {
			source := server.Storage{Dir: target.Dir}
			if target.DatabaseURL == "" {
				return errors.New("give the database to copy into, with --database-url")
			}
			if _, err := os.Stat(source.DataFile()); err != nil {
				return fmt.Errorf("%w; give the relay's data folder with --data", err)
			}
			return withStore(ctx, source, func(from store.Store) error {
				if err := archive.CheckWhole(ctx, from); err != nil {
					return err
				}
				return withStore(ctx, target, func(into store.Store) error {
					counts, err := archive.Copy(ctx, into, from)
					if err != nil {
						return err
					}
					kit.Say("Copied and verified. Serve it with --database-url, and PARLEY_MASTER_KEY set to the contents of %s.", source.KeyFile())
					kit.Say("Do not serve the folder again: both copies would deliver its open calls.")
					return printCounts(a, counts, map[string]any{"verified": true})
				})
			})
		})
	storageFlags(cmd, &target)
	return cmd
}
