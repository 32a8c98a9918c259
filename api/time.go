package api

import "time"

// CheckTime refuses a time that a user gave, if it is outside the years 1970 to 9999 in UTC.
// A later one cannot be written in RFC 3339, and an earlier one could pass for "never".
// The message is to follow the name of the field.
func CheckTime(t time.Time) error {
	if year := t.UTC().Year(); year < 1970 || year > 9999 {
		return Errorf(InvalidRequest, "must be from 1970 to 9999-12-31T23:59:59Z, in UTC; leave it out for no time")
	}
	return nil
}
