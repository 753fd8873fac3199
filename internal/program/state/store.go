package state

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"runtime/debug"
	"strconv"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/workloadexporter/workload_exporter/workload"
)

// From version 3 on the file is a bbolt database. It has one bucket, whose name is "v" and the version. Each value ends
// with the CRC-32 of its key and itself, since bbolt checks only its own two header pages.
const version = 3

var bucket = []byte("v" + strconv.Itoa(version))

func openDatabase(path string, readOnly bool) (*bolt.DB, error) {
	// Without the list of free pages, each commit writes one page less.
	return bolt.Open(path, 0o600, &bolt.Options{ReadOnly: readOnly, Timeout: time.Second, NoFreelistSync: true})
}

// contain turns the panics and memory faults of bbolt on a damaged file into an error.
func contain(call func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("its pages are damaged: %v", cause)
		}
	}()
	return call()
}

// readDatabase returns all records, and changes nothing.
func readDatabase(path string, size int64) (records workload.Records, err error) {
	records = workload.Records{}
	err = contain(func() error {
		db, err := openDatabase(path, true)
		if errors.Is(err, bolterrors.ErrTimeout) {
			return fmt.Errorf("%w: another exporter has it open", errUnread)
		} else if err != nil {
			return err
		}
		defer func() { _ = db.Close() }() // Nothing was written.
		return db.View(func(tx *bolt.Tx) error {
			if tx.Size() > size {
				return errors.New("it is cut short")
			}
			name, _ := tx.Cursor().Last()
			if found, err := strconv.Atoi(string(bytes.TrimPrefix(name, []byte("v")))); err == nil && found > version {
				return fmt.Errorf("%w: version %d, and this release knows up to %d", workload.ErrNewerState, found, version)
			} else if found != version {
				return errors.New("not a saved state: it has no version")
			}
			return tx.Bucket(bucket).ForEach(func(key, value []byte) error {
				record := bytes.Clone(value[:max(0, len(value)-crc32.Size)])
				records[string(key)] = record
				if !bytes.Equal(sealed(key, record), value) {
					return errors.New("a record does not match its checksum")
				}
				return nil
			})
		})
	})
	return records, err
}

func sealed(key, record []byte) []byte {
	return binary.BigEndian.AppendUint32(bytes.Clone(record), crc32.Update(crc32.ChecksumIEEE(key), crc32.IEEETable, record))
}

// commit writes all of the changes or none, whenever the process or the machine dies.
func commit(db *bolt.DB, changes workload.Records) error {
	return contain(func() error {
		return db.Update(func(tx *bolt.Tx) error {
			b, err := tx.CreateBucketIfNotExists(bucket)
			for key, record := range changes {
				switch {
				case err != nil:
				case record == nil:
					err = b.Delete([]byte(key))
				default:
					err = b.Put([]byte(key), sealed([]byte(key), record))
				}
			}
			return err
		})
	})
}

// create puts a new database in the place of whatever is at path, once it is whole. The temporary name is always the
// same, so that deaths leave no litter.
func create(path string, records workload.Records) (*bolt.DB, error) {
	temporary := path + ".tmp"
	_ = os.Remove(temporary) // If it stays, the next line says why.
	db, err := openDatabase(temporary, false)
	if err == nil {
		if err = commit(db, records); err == nil {
			err = os.Rename(temporary, path)
		}
		if err == nil {
			return db, nil
		}
		_ = db.Close() // The first error is the cause.
	}
	_ = os.Remove(temporary)
	return nil, err
}
