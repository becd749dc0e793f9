package surface

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
)

func TestGoNames(t *testing.T) {
	const root = "../.."
	var have []string
	noError(t, fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == "internal" || entry.Name() == "testdata" || entry.Name() == ".git" && entry.IsDir():
			return fs.SkipDir
		case !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(root, name), nil, parser.SkipObjectResolution)
		if err == nil && file.Name.Name != "main" && ast.FileExports(file) {
			for _, line := range declared(file) {
				have = append(have, path.Dir(name)+": "+line)
			}
		}
		return err
	}))
	hold(t, "go.txt", have)
}

// declared gives a line for each name in a file, and for each field.
func declared(file *ast.File) (lines []string) {
	add := func(format string, args ...any) {
		lines = append(lines, strings.TrimSpace(fmt.Sprintf(format, args...)))
	}
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			name := decl.Name.Name
			if receiver := typesOf(decl.Recv); decl.Recv != nil {
				if !ast.IsExported(strings.TrimLeft(receiver, "(*")) {
					continue
				}
				name = receiver + " " + name
			}
			add("func %s%s %s", name, typesOf(decl.Type.Params), typesOf(decl.Type.Results))
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				switch spec := spec.(type) {
				case *ast.ValueSpec:
					for i, name := range spec.Names {
						if decl.Tok == token.CONST && i < len(spec.Values) {
							add("const %s %s = %s", name, text(spec.Type), text(spec.Values[i]))
						} else {
							add("%s %s %s", decl.Tok, name, text(spec.Type))
						}
					}
				case *ast.TypeSpec:
					lines = append(lines, describeType(spec)...)
				}
			}
		}
	}
	return lines
}

func describeType(spec *ast.TypeSpec) []string {
	structure, ok := spec.Type.(*ast.StructType)
	if !ok {
		return []string{"type " + spec.Name.Name + " " + text(spec.Type)}
	}
	lines := []string{"type " + spec.Name.Name + " struct"}
	for _, field := range structure.Fields.List {
		kind := text(field.Type)
		if field.Tag != nil {
			kind += " " + field.Tag.Value
		}
		if len(field.Names) == 0 {
			lines = append(lines, "type "+spec.Name.Name+" embeds "+kind)
		}
		for _, name := range field.Names {
			lines = append(lines, "type "+spec.Name.Name+"."+name.Name+" "+kind)
		}
	}
	return lines
}

// typesOf leaves out the names of parameters, on which nothing can depend.
func typesOf(list *ast.FieldList) string {
	if list == nil {
		return ""
	}
	var kinds []string
	for _, field := range list.List {
		for range max(1, len(field.Names)) {
			kinds = append(kinds, text(field.Type))
		}
	}
	return "(" + strings.Join(kinds, ", ") + ")"
}

func text(e ast.Expr) string {
	if e == nil {
		return ""
	}
	return types.ExprString(e)
}
