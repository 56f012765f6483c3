package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
)

// Append stores a value as JSON, after all those that were appended to a folder before.
func Append[T any](ctx context.Context, s Store, folder string, value T) error {
	for {
		names, err := s.List(ctx, folder)
		if err == nil {
			err = CreateJSON(ctx, s, fmt.Sprintf("%s/%06d.json", folder, len(names)), value)
		}
		if !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
}

// Appended returns the values that were appended to a folder, in order.
func Appended[T any](ctx context.Context, s Store, folder string) ([]T, error) {
	names, err := s.List(ctx, folder)
	values := make([]T, len(names))
	for i := 0; i < len(names) && err == nil; i++ {
		values[i], err = GetJSON[T](ctx, s, folder+"/"+names[i])
	}
	return values, err
}
