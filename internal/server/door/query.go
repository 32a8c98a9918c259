package door

import (
	"errors"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/labstack/echo/v4"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/format/suggest"
)

// Query fills the fields of a struct that have a query tag. It refuses any other
// parameter, since a misspelt filter would otherwise give the whole list.
func (v *Visit) Query(into any) error {
	if err := v.CheckQuery(reflect.TypeOf(into).Elem()); err != nil {
		return err
	}
	return v.QueryLoosely(into)
}

// QueryLoosely is [Visit.Query] for another's protocol, whose clients may send parameters that we do not know.
func (v *Visit) QueryLoosely(into any) error {
	if err := new(echo.DefaultBinder).BindQueryParams(v.Context, into); err != nil {
		return api.Errorf(api.InvalidRequest, "limit, wait and the like must be whole numbers: %.200v", errors.Unwrap(err))
	}
	return nil
}

// CheckQuery refuses a query that holds anything but the parameters of a struct type, once each.
func (v *Visit) CheckQuery(t reflect.Type) error {
	raw := v.Request().URL.RawQuery
	if raw == "" {
		return nil
	}
	given, err := url.ParseQuery(raw)
	if err != nil {
		return api.Errorf(api.InvalidRequest, "the query cannot be read: %.200v", err)
	}
	known := parametersOf(t)
	for name, values := range given {
		if !slices.Contains(known, name) {
			return unknownParameter(name, known)
		}
		if len(values) > 1 {
			return api.Errorf(api.InvalidRequest, "the query parameter %s is repeated", name).WithHint("give it once")
		}
	}
	return nil
}

func unknownParameter(name string, known []string) error {
	advice := "it takes " + strings.Join(known, ", ")
	if len(known) == 0 {
		advice = "it takes none"
	} else if meant := suggest.Nearest(name, known); meant != "" {
		advice = "did you mean " + meant + "?"
	}
	return api.Errorf(api.InvalidRequest, "this route has no query parameter %.60q; %s", name, advice)
}

var parameters sync.Map // reflect.Type → []string, since every claim of an inbox asks

func parametersOf(t reflect.Type) []string {
	if names, found := parameters.Load(t); found {
		return names.([]string)
	}
	var names []string
	for _, field := range reflect.VisibleFields(t) {
		if name := field.Tag.Get("query"); name != "" {
			names = append(names, name)
		}
	}
	parameters.Store(t, names)
	return names
}
