package console

import (
	"embed"
	"fmt"
	"hash/crc32"
	"html/template"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"sync"

	"github.com/labstack/echo/v4"
)

//go:embed templates static
var files embed.FS

// Template is a page in the console's layout.
type Template struct{ html func() *template.Template }

// Template takes a file that defines "content". A file that also defines "alone" is shown
// as a narrow card with no menu, as suits a page that asks one question.
//
// Each page has its own copy of the layout, which every garbage collection must walk, so it
// is parsed at its first use. That panics if it fails, which is a programming error.
func (c *Console) Template(fsys fs.FS, name string) *Template {
	return &Template{sync.OnceValue(func() *template.Template { return template.Must(template.Must(c.layout.Clone()).ParseFS(fsys, name)) })}
}

func (t *Template) alone() bool { return t.html().Lookup("alone") != nil }

func (c *Console) parseTemplates() (err error) {
	c.layout, err = template.New("layout.html").Funcs(c.functions()).ParseFS(files, "templates/shared/*.html")
	if err != nil {
		return err
	}
	names, err := fs.Glob(files, "templates/*.html")
	c.pages = map[string]*Template{}
	for _, name := range names {
		c.pages[strings.TrimSuffix(path.Base(name), ".html")] = c.Template(files, name)
	}
	return err
}

// Not from the system's table, which on Windows can call a script plain text.
var staticTypes = map[string]string{".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".svg": "image/svg+xml"}

// staticFiles maps each static file's path to its content. Reading what is embedded cannot fail.
var staticFiles = sync.OnceValue(func() map[string][]byte {
	names, _ := fs.Glob(files, "static/*")
	contents := map[string][]byte{}
	for _, name := range names {
		contents["/"+name], _ = files.ReadFile(name)
	}
	return contents
})

// staticURL changes with the file's content, so browsers may keep what it names for ever.
func (c *Console) staticURL(name string) string {
	name = "/static/" + name
	return fmt.Sprintf("%s?v=%08x", c.path(name), crc32.ChecksumIEEE(staticFiles()[name]))
}

func (c *Console) mountStatic() {
	for name, content := range staticFiles() {
		c.echo.GET(name, func(ctx echo.Context) error {
			ctx.Response().Header().Set("Cache-Control", "public, max-age=31536000, immutable")
			ctx.Response().Header().Set("X-Content-Type-Options", "nosniff")
			return ctx.Blob(http.StatusOK, staticTypes[path.Ext(name)], content)
		})
	}
}
