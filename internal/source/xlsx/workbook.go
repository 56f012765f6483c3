package xlsx

import (
	"fmt"
	"net/url"
	"path"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source/fileset"
)

// workbook is an open file. It belongs to one goroutine.
type workbook struct {
	*archive
	// tabs lists the sheets that hold cells.
	tabs     []tab
	from1904 bool
	// uncalculated says that the writer left its formulas for Excel to work out.
	uncalculated bool
	// styles holds what each cell style shows a number as.
	styles  []shown
	strings sharedStrings
}

type tab struct {
	name, part string
	hidden     bool
}

// relation is a link from one part to another. Its kind is the last step of its type, which strict files share.
type relation struct{ id, kind, part string }

func openWorkbook(file fileset.File) (*workbook, error) {
	a, err := openArchive(file)
	if err != nil {
		return nil, err
	}
	relations, err := a.relations("/")
	if err != nil {
		return nil, err
	}
	main := partOf(relations, "officeDocument")
	if a.parts[main] == nil || path.Ext(main) == ".bin" {
		return nil, fault.Inputf("%s is a zip file, but not an .xlsx workbook; save it as one", file.Name)
	} else if relations, err = a.relations(main); err != nil {
		return nil, err
	}
	w := &workbook{archive: a}
	if err := w.readTabs(main, relations); err != nil {
		return nil, err
	} else if err := w.readStyles(partOf(relations, "styles")); err != nil {
		return nil, err
	}
	// Some writers link to a table that they had no use for, and left out.
	if key := partOf(relations, "sharedStrings"); a.parts[key] != nil {
		w.strings.scanner, err = a.scan(key)
	}
	return w, err
}

func (w *workbook) close() { w.strings.close() }

// walk visits each element of a small part, with its parent's name.
func (a *archive) walk(key string, visit func(parent string, s *scanner)) error {
	const maxDepth, maxElements = 64, 4 << 20
	s, err := a.scan(key)
	if err != nil {
		return err
	}
	defer s.close()
	for parents, count := []string{string(s.name)}, 0; len(parents) > 0 && s.err == nil; count++ {
		switch parent := parents[len(parents)-1]; {
		case len(parents) > maxDepth || count > maxElements:
			s.fail("is larger or deeper than any that Excel writes")
		case !s.child():
			parents = parents[:len(parents)-1]
		case string(s.name) == "Choice":
			s.skip()
		case string(s.name) == "AlternateContent" || string(s.name) == "Fallback":
			parents = append(parents, parent)
		default:
			parents = append(parents, string(s.name))
			visit(parent, s)
		}
	}
	return s.finish()
}

func (a *archive) relations(of string) (all []relation, err error) {
	dir, name := path.Split(of)
	if key := dir + "_rels/" + name + ".rels"; a.parts[key] != nil {
		err = a.walk(key, func(_ string, s *scanner) {
			target := strings.ReplaceAll(s.attribute("Target"), `\`, "/")
			if !path.IsAbs(target) {
				target = dir + target
			}
			if plain, err := url.PathUnescape(target); err == nil && a.parts[partKey(target)] == nil {
				target = plain
			}
			all = append(all, relation{s.attribute("Id"), path.Base(s.attribute("Type")), partKey(target)})
		})
	}
	return all, err
}

func partOf(relations []relation, kind string) string {
	for _, r := range relations {
		if r.kind == kind {
			return r.part
		}
	}
	return ""
}

func isTrue(value string) bool { return value == "1" || value == "true" }

func (w *workbook) readTabs(key string, relations []relation) error {
	byID := map[string]relation{}
	for _, r := range relations {
		byID[r.id] = r
	}
	err := w.walk(key, func(parent string, s *scanner) {
		switch parent + "/" + string(s.name) {
		case "workbook/workbookPr":
			w.from1904 = isTrue(s.attribute("date1904"))
		case "workbook/calcPr":
			w.uncalculated = isTrue(s.attribute("fullCalcOnLoad"))
		case "sheets/sheet":
			name, state := s.attribute("name"), s.attribute("state")
			if r, linked := byID[s.attribute("id")]; r.kind == "worksheet" {
				w.tabs = append(w.tabs, tab{name, r.part, state != "" && state != "visible"})
			} else if !linked && state != "veryHidden" { // as old macro modules are
				s.fail(fmt.Sprintf("does not say where sheet %q is", name))
			}
		}
	})
	if err == nil && len(w.tabs) == 0 {
		return fault.Inputf("%s has no sheet of cells; check that it is an Excel workbook", w.file.Name)
	}
	return err
}

func (w *workbook) readStyles(key string) error {
	if key == "" {
		return nil
	}
	var used []string
	custom := map[string]shown{}
	err := w.walk(key, func(parent string, s *scanner) {
		switch parent {
		case "numFmts":
			custom[s.attribute("numFmtId")] = shownBy(s.attribute("formatCode"))
		case "cellXfs":
			used = append(used, s.attribute("numFmtId"))
		}
	})
	for _, id := range used {
		as, known := custom[id]
		if !known {
			as = builtIn(id)
		}
		w.styles = append(w.styles, as)
	}
	return err
}

// choose returns the sheet of a name, or without one the only sheet that has data.
func (w *workbook) choose(name string) (tab, error) {
	if name != "" {
		for _, same := range []func(a, b string) bool{func(a, b string) bool { return a == b }, strings.EqualFold} {
			for _, t := range w.tabs {
				if same(t.name, name) {
					return t, nil
				}
			}
		}
		return tab{}, fault.Inputf("%s has no sheet %q; name one of %s", w.file.Name, name, listTabs(w.tabs))
	}
	var filled []tab
	for i := 0; len(w.tabs) > 1 && i < len(w.tabs); i++ {
		s, err := w.openSheet(w.tabs[i], 0)
		if err != nil {
			return tab{}, err
		}
		found, err := s.readRow(&row{})
		if s.close(); err != nil {
			return tab{}, err
		} else if found {
			filled = append(filled, w.tabs[i])
		}
	}
	if len(filled) > 1 {
		return tab{}, fault.Inputf("%s has data in the sheets %s; name one, as in #%s", w.file.Name, listTabs(filled), filled[0].name)
	}
	return append(filled, w.tabs[0])[0], nil
}

func listTabs(tabs []tab) string {
	const most = 40
	var names []string
	for _, t := range tabs[:min(most, len(tabs))] {
		name := fmt.Sprintf("%.64q", t.name)
		if t.hidden {
			name += " (hidden)"
		}
		names = append(names, name)
	}
	if len(tabs) > most {
		names = append(names, "…")
	}
	return strings.Join(names, ", ")
}
