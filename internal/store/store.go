// Package store keeps immutable objects in a directory or under an S3 prefix. It knows nothing of diffs.
package store

import (
	"context"
	"encoding/json"
	"fmt"
)

// Store holds objects by slash-separated name. An object appears whole or not at all, and never changes.
// A missing object is fs.ErrNotExist.
type Store interface {
	// Create writes an object durably, unless the name is taken, which is fs.ErrExist. Of racing writers one wins.
	Create(ctx context.Context, name string, data []byte) error
	// Get returns a whole object.
	Get(ctx context.Context, name string) ([]byte, error)
	// ReadAt fills p from an object, starting at offset. A short object is an error.
	ReadAt(ctx context.Context, name string, p []byte, offset int64) error
	// List returns the sorted names of the objects and folders directly in a folder. A missing folder is empty.
	List(ctx context.Context, folder string) ([]string, error)
	// Remove deletes a folder and all that is in it. A missing folder is no error.
	Remove(ctx context.Context, folder string) error
	// Sub returns the store that is rooted at a folder.
	Sub(folder string) Store
}

// CreateJSON is Create for a value that is stored as JSON.
func CreateJSON[T any](ctx context.Context, s Store, name string, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return s.Create(ctx, name, data)
}

// GetJSON reads what CreateJSON wrote.
func GetJSON[T any](ctx context.Context, s Store, name string) (T, error) {
	var value T
	data, err := s.Get(ctx, name)
	if err != nil {
		return value, err
	}
	if err := json.Unmarshal(data, &value); err != nil {
		return value, fmt.Errorf("the store's %s is damaged (%w); start a new run", name, err)
	}
	return value, nil
}
