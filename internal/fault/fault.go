// Package fault classes errors where they arise, so that the workflow knows what to do about them.
//
// A transient error is retried. An input error ends the run. Any other error fails its shard for good,
// and leaves the other shards running.
package fault

import (
	"errors"
	"fmt"
)

type transient struct{ error }

func (e transient) Unwrap() error { return e.error }

type input struct{ error }

func (e input) Unwrap() error { return e.error }

// Transient marks an error that may pass by itself, such as a broken connection.
func Transient(err error) error {
	if err == nil {
		return nil
	}
	return transient{err}
}

// Inputf makes an error that only a change to the job or its data can mend.
func Inputf(format string, args ...any) error { return input{fmt.Errorf(format, args...)} }

// IsTransient reports whether a retry may succeed.
func IsTransient(err error) bool { return errors.As(err, new(transient)) }

// IsInput reports whether the job or its data is at fault.
func IsInput(err error) bool { return errors.As(err, new(input)) }
