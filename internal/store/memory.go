package store

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"
)

// ErrFull says that a store in memory has no room for an object.
var ErrFull = errors.New("there is no room in memory")

// Memory is a store for work that is quicker to do again than to keep.
type Memory struct {
	*objects
	prefix string
}

type objects struct {
	mutex  sync.Mutex
	byName map[string][]byte
	room   int64
}

// InMemory returns an empty store that takes so many bytes.
func InMemory(room int64) Memory {
	return Memory{objects: &objects{byName: map[string][]byte{}, room: room}}
}

// Create implements Store, but for its durability.
func (m Memory) Create(_ context.Context, name string, data []byte) error {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if _, taken := m.byName[m.prefix+name]; taken {
		return fs.ErrExist
	} else if m.room -= int64(len(data)); m.room < 0 {
		return ErrFull
	}
	m.byName[m.prefix+name] = bytes.Clone(data)
	return nil
}

// Get implements Store.
func (m Memory) Get(_ context.Context, name string) ([]byte, error) {
	data, err := m.find(name)
	return bytes.Clone(data), err
}

func (m Memory) find(name string) ([]byte, error) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if data, found := m.byName[m.prefix+name]; found {
		return data, nil
	}
	return nil, fs.ErrNotExist
}

// ReadAt implements Store.
func (m Memory) ReadAt(_ context.Context, name string, p []byte, offset int64) error {
	data, err := m.find(name)
	if err == nil && len(p) > 0 {
		_, err = bytes.NewReader(data).ReadAt(p, offset)
	}
	return err
}

// All returns the objects in a folder and below it, by their names within it.
func (m Memory) All(folder string) map[string][]byte {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	all := map[string][]byte{}
	for name, data := range m.byName {
		if below, inside := strings.CutPrefix(name, m.folder(folder)); inside {
			all[below] = data
		}
	}
	return all
}

func (m Memory) folder(name string) string {
	if name == "" {
		return m.prefix
	}
	return m.prefix + strings.TrimSuffix(name, "/") + "/"
}

// List implements Store.
func (m Memory) List(_ context.Context, folder string) (names []string, _ error) {
	for below := range m.All(folder) {
		name, _, _ := strings.Cut(below, "/")
		names = append(names, name)
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// Remove implements Store.
func (m Memory) Remove(_ context.Context, folder string) error {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	maps.DeleteFunc(m.byName, func(name string, _ []byte) bool { return strings.HasPrefix(name, m.folder(folder)) })
	return nil
}

// Sub implements Store.
func (m Memory) Sub(folder string) Store { return Memory{m.objects, m.folder(folder)} }
