// Package report writes the HTML page of a run, and the plots and page of a sweep. A page is one file that
// loads nothing and runs nothing, and its security policy holds the browser to that.
package report

import (
	_ "embed"
	"html/template"
)

var (
	//go:embed shell.html
	shell string
	//go:embed style.css
	sharedCSS string
)

// newPage returns the shell around a template that defines "title", "body" and, if it has CSS of its
// own, "style". It panics on a template that does not parse. The shared classes are in style.css.
func newPage(content string, funcs template.FuncMap) *template.Template {
	shared := template.FuncMap{"sharedStyle": func() template.CSS { return template.CSS(sharedCSS) }}
	t := template.Must(template.New("page").Funcs(shared).Funcs(funcs).Parse(shell))
	return template.Must(t.Parse(content))
}
