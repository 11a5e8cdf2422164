package main

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"regexp"
	"slices"
	"strings"

	"github.com/ibsim/ibsim/internal/testing/mutant"
)

// site is one mutant: a place, and a change to it.
type site struct {
	id       mutant.ID
	protocol *protocol
	at       token.Position
	change   string
}

// edit replaces some bytes of a file, or none. Edits at one offset go by their order.
type edit struct {
	from, to, order int
	text            string
}

// rewriter puts all mutants of one file behind their switches.
type rewriter struct {
	*sources
	protocol *protocol
	text     []byte
	edits    []edit
}

// Code that only counts or describes is no part of a state machine.
var (
	describing = regexp.MustCompile(`^(String|Error|Waiting|Stats|Census|[Pp]refetch.*|[Cc]heck[A-Z].*)$`)
	counting   = regexp.MustCompile(`^(panic\(|[\w.]*([Rr]each|Announce\w*|announce\w*)\(|[\w.]*\b[sS]tats\.\w+ ?(\+\+|\+=))`)
)

func (r *rewriter) rewrite(file *ast.File) []byte {
	for _, decl := range file.Decls {
		if fn, isFunc := decl.(*ast.FuncDecl); isFunc && fn.Body != nil && !describing.MatchString(fn.Name.Name) {
			ast.Inspect(fn.Body, r.visit)
		}
	}
	if len(r.edits) == 0 {
		return r.text
	}
	end := r.offset(file.Name.End())
	r.edits = append(r.edits, edit{end, end, 0, `; import "` + module + `/internal/testing/mutant"`})
	slices.SortFunc(r.edits, func(a, b edit) int { return cmp.Or(a.from-b.from, a.to-b.to, a.order-b.order) })
	var out []byte
	done := 0
	for _, e := range r.edits {
		out = append(append(out, r.text[done:e.from]...), e.text...)
		done = e.to
	}
	return append(out, r.text[done:]...)
}

func (r *rewriter) offset(p token.Pos) int { return r.files.Position(p).Offset }

// quote returns a node's source on one line, so that the lines after it keep their numbers.
func (r *rewriter) quote(n ast.Node) string {
	return strings.Join(strings.Fields(string(r.text[r.offset(n.Pos()):r.offset(n.End())])), " ")
}

// add makes a mutant, and returns its number.
func (r *rewriter) add(n ast.Node, change string, args ...any) mutant.ID {
	id := mutant.ID(len(r.sites) + 1)
	r.sites = append(r.sites, site{id, r.protocol, r.files.Position(n.Pos()), fmt.Sprintf(change, args...)})
	return id
}

// wrap puts text around a node, inside that of earlier calls.
func (r *rewriter) wrap(n ast.Node, before, after string) {
	from, to, order := r.offset(n.Pos()), r.offset(n.End()), len(r.edits)+1
	r.edits = append(r.edits, edit{from, from, order, before}, edit{to, to, -order, after})
}

func (r *rewriter) replace(at token.Pos, length int, text string) {
	r.edits = append(r.edits, edit{r.offset(at), r.offset(at) + length, 0, text})
}

func (r *rewriter) visit(n ast.Node) bool {
	switch n := n.(type) {
	case *ast.GenDecl:
		return n.Tok != token.CONST
	case *ast.ArrayType:
		return false
	case *ast.BlockStmt:
		r.removeEach(n.List)
	case *ast.CaseClause:
		r.removeEach(n.Body)
	case *ast.ExprStmt, *ast.IncDecStmt, *ast.AssignStmt:
		return !counting.MatchString(r.quote(n))
	case *ast.IfStmt:
		return r.mutateIf(n)
	case ast.Expr:
		return r.mutateExpr(n)
	}
	return true
}

func (r *rewriter) removeEach(statements []ast.Stmt) {
	for _, s := range statements {
		removable := false
		switch s := s.(type) {
		case *ast.ExprStmt, *ast.IncDecStmt, *ast.DeferStmt:
			removable = true
		case *ast.AssignStmt:
			removable = s.Tok != token.DEFINE
		case *ast.BranchStmt:
			removable = s.Tok != token.FALLTHROUGH
		case *ast.ReturnStmt:
			removable = len(s.Results) == 0
		}
		if removable && !counting.MatchString(r.quote(s)) {
			r.wrap(s, fmt.Sprintf("if !mutant.On(%d) { ", r.add(s, "without `%s`", r.quote(s))), " }")
		}
	}
}

func (r *rewriter) mutateIf(n *ast.IfStmt) (descend bool) {
	if n.Else == nil && !slices.ContainsFunc(n.Body.List, func(s ast.Stmt) bool { return !counting.MatchString(r.quote(s)) }) {
		return false
	}
	r.force(n.Cond, false)
	return true
}

// force has a condition evaluated, and then overruled.
func (r *rewriter) force(condition ast.Expr, to bool) {
	suffix := map[bool]string{false: ") && !mutant.On(%d))", true: ") || mutant.On(%d))"}[to]
	r.wrap(condition, "((", fmt.Sprintf(suffix, r.add(condition, "`%s` is always %t", r.quote(condition), to)))
}

func (r *rewriter) mutateExpr(e ast.Expr) (descend bool) {
	if r.info.Types[e].Value != nil {
		r.mutateConstant(e)
		return false
	}
	switch e := e.(type) {
	case *ast.BinaryExpr:
		r.mutateBinary(e)
	case *ast.CallExpr:
		swaps := map[string][2]string{"min": {"Min", "max"}, "max": {"Max", "min"}}
		if swap, found := swaps[r.quote(e.Fun)]; found && len(e.Args) == 2 {
			id := r.add(e, "%s in place of `%s`", swap[1], r.quote(e))
			r.replace(e.Pos(), len("min("), fmt.Sprintf("mutant.%s(%d, ", swap[0], id))
		}
	}
	return true
}

func (r *rewriter) mutateBinary(e *ast.BinaryExpr) {
	text, equal := r.quote(e), fmt.Sprintf("(%s) == (%s)", r.quote(e.X), r.quote(e.Y))
	switch e.Op {
	case token.LAND, token.LOR:
		r.force(e.X, e.Op == token.LAND)
		r.force(e.Y, e.Op == token.LAND)
	case token.EQL, token.NEQ:
		r.wrap(e, "((", fmt.Sprintf(") != mutant.On(%d))", r.add(e, "`%s` is negated", text)))
	case token.LSS, token.GTR:
		r.wrap(e, "(", fmt.Sprintf(" || mutant.On(%d) && %s)", r.add(e, "%s= in `%s`", e.Op, text), equal))
	case token.LEQ, token.GEQ:
		r.wrap(e, "(", fmt.Sprintf(" && !(mutant.On(%d) && %s))", r.add(e, "%c in `%s`", e.Op.String()[0], text), equal))
	case token.ADD, token.SUB, token.MUL, token.QUO:
		if basic, _ := r.info.TypeOf(e).Underlying().(*types.Basic); basic != nil && basic.Info()&types.IsNumeric != 0 {
			swap := map[token.Token][2]string{token.ADD: {"Plus", "-"}, token.SUB: {"Minus", "+"}, token.MUL: {"Times", "/"}, token.QUO: {"Over", "*"}}[e.Op]
			r.wrap(e, fmt.Sprintf("mutant.%s(%d, ", swap[0], r.add(e, "%s for %s in `%s`", swap[1], e.Op, text)), ")")
			r.replace(e.OpPos, 1, ",")
		}
	default:
	}
}

// mutateConstant flips true and false, and adds one to a literal number.
func (r *rewriter) mutateConstant(e ast.Expr) {
	text := r.quote(e)
	literal, _ := e.(*ast.BasicLit)
	switch name, isNamed := r.typeName(e); {
	case text == "true" || text == "false":
		r.wrap(e, "(", fmt.Sprintf(" != mutant.On(%d))", r.add(e, "`%s` is flipped", text)))
	case literal != nil && literal.Kind == token.INT && isNamed:
		r.wrap(e, fmt.Sprintf("mutant.Pick[%s](%d, ", name, r.add(e, "`%s` is one more", text)), fmt.Sprintf(", %s+1)", text))
	}
}

// typeName returns the type of a constant as its file can write it, if it can.
func (r *rewriter) typeName(e ast.Expr) (name string, isNamed bool) {
	isNamed = true
	name = types.TypeString(types.Default(r.info.TypeOf(e)), func(p *types.Package) string {
		if strings.HasSuffix(p.Path(), r.protocol.folder) {
			return ""
		}
		isNamed = strings.Contains(string(r.text), `"`+p.Path()+`"`)
		return p.Name()
	})
	return name, isNamed
}
