package schema

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"strings"
	"time"
)

// Placeholder matches a {{name}}, and captures the name.
var Placeholder = regexp.MustCompile(`\{\{ *([A-Za-z_]\w*) *\}\}`)

var (
	paramName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	// plainValue can neither leave the segment of a path that it is put in, nor widen a glob.
	plainValue   = regexp.MustCompile(`^[\pL\pN_+-][\pL\pM\pN_+=:,. -]*$`)
	relativeDays = map[string]int{"today": 0, "yesterday": -1}
)

// Today returns the date at a time: in the given zone, or else in the job's.
func (j *Job) Today(at time.Time, zone string) string {
	if location, err := time.LoadLocation(cmp.Or(zone, j.Timezone)); err == nil {
		at = at.In(location)
	}
	return at.Format(time.DateOnly)
}

// Freeze turns the parameters today and yesterday into dates, given what Today returned.
func (j *Job) Freeze(today string) {
	date, err := time.Parse(time.DateOnly, today)
	j.Params = maps.Clone(j.Params)
	for name, value := range j.Params {
		if days, relative := relativeDays[value]; relative && err == nil {
			j.Params[name] = date.AddDate(0, 0, days).Format(time.DateOnly)
		}
	}
}

// Param returns a parameter's value, or an error that says how to give it one.
func Param(params map[string]string, name string) (string, error) {
	value, ok := params[name]
	if !ok {
		return "", fmt.Errorf("{{%s}} has no value; give it one in params, or with --param %[1]s=…", name)
	}
	return value, nil
}

// Fill puts parameters into a location. A value stays within the name that it is part of.
func Fill(location string, params map[string]string) (filled string, err error) {
	filled = Placeholder.ReplaceAllStringFunc(location, func(placeholder string) string {
		name := Placeholder.FindStringSubmatch(placeholder)[1]
		value, missing := Param(params, name)
		path, _, _ := strings.Cut(location, "#")
		switch {
		case missing != nil:
			err = missing
		case IsHTTP(location) && strings.Trim(value, ".") != "" && strings.Contains(path, placeholder):
			return EscapePassword(value)
		case !plainValue.MatchString(value):
			err = fmt.Errorf("the parameter %s is part of a location, so it must start with a letter or digit, "+
				"and hold only those, spaces, dots, commas, colons and the signs _ - + =", name)
		}
		return value
	})
	return filled, err
}

// IsHTTP reports whether a location is an http:// or https:// URL.
func IsHTTP(location string) bool {
	return strings.HasPrefix(location, "http://") || strings.HasPrefix(location, "https://")
}
