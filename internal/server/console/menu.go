package console

import (
	"slices"
	"strings"

	"github.com/labstack/echo/v4"
)

type menuItem struct {
	Label, Path, Icon string
	Heading           string // of the group that it begins
	Current           bool
	Count             int

	also     []string // the first segments of other paths that belong under it
	admin    bool
	optional bool // shown only if another door has added its page
}

var menuItems = []menuItem{
	{Label: "Waiting", Path: "/", Icon: "inbox", also: []string{"approvals", "requests", "friendships"}},
	{Label: "Agents", Path: "/agents", Icon: "agent", also: []string{"agent", "manifests"}},
	{Label: "Map", Path: "/map", Icon: "map"},
	{Label: "Calls", Path: "/calls", Icon: "pulse"},
	{Label: "Sharing", Path: "/sharing", Icon: "link"},
	{Label: "Contracts", Path: "/contracts", Icon: "page"},
	{Label: "Directory", Path: "/directory", Icon: "search"},
	{Label: "Chapter", Path: "/chapter", Icon: "people", optional: true},
	{Label: "Connections", Path: "/connections", Icon: "plug", Heading: "Account", also: []string{"device"}},
	{Label: "Keys", Path: "/keys", Icon: "key"},
	{Label: "Members", Path: "/members", Icon: "people"},
	{Label: "Audit", Path: "/audit", Icon: "list"},
	{Label: "Settings", Path: "/settings", Icon: "sliders"},
	{Label: "Users", Path: "/users", Icon: "shield", Heading: "Relay", admin: true},
}

func (p *Page) menu() []menuItem {
	section, _, _ := strings.Cut(strings.TrimPrefix(p.Request().URL.Path, "/"), "/")
	menu := slices.DeleteFunc(slices.Clone(menuItems), func(item menuItem) bool {
		if item.optional {
			return !slices.ContainsFunc(p.Echo().Routes(), func(r *echo.Route) bool { return r.Path == item.Path })
		}
		return item.admin && !p.Me.User.IsAdmin
	})
	for i, item := range menu {
		menu[i].Current = item.Path == "/"+section || slices.Contains(item.also, section)
	}
	if waiting, err := p.waiting(); err == nil { // a page is worth more than its badge
		menu[0].Count = waiting.Count()
	}
	return menu
}
