package mytypes

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strconv"

	"github.com/spoorcdc/spoor/envelope"
)

var (
	errDiff      = malformed("a list of changes to JSON")
	errDiffPlace = errors.New("a partial update names a place that the old JSON document lacks")
)

// The operations of a diff.
const (
	diffReplace = iota
	diffInsert
	diffRemove
)

// PatchJSON returns the new value of a JSON column that an update logged in
// part. before is the column's cell in the old row, and diffs that in the new.
func PatchJSON(before, diffs []byte, a *envelope.Arena) (envelope.Value, error) {
	root, size := &jsonNode{value: jsonDocument(before)}, len(before)+len(diffs)
	budget := size
	for len(diffs) > 0 {
		var path, value []byte
		op, ok := diffs[0], false
		if path, diffs, ok = cutPacked(diffs[1:]); ok && op != diffRemove {
			value, diffs, ok = cutPacked(diffs)
		}
		if !ok || op > diffRemove {
			return envelope.Value{}, errDiff
		}
		steps, ok := parsePath(path)
		if !ok {
			return envelope.Value{}, errDiff
		}
		if !root.apply(op, steps, jsonDocument(value), &budget) {
			return envelope.Value{}, errDiffPlace
		}
	}
	w := newJSONWriter(size, a)
	root.write(&w, 0)
	return w.finish(a)
}

// cutPacked reads bytes that follow their number, in the protocol's encoding.
func cutPacked(data []byte) (field, rest []byte, ok bool) {
	if len(data) == 0 || data[0] == 0xfb || data[0] == 0xff {
		return nil, nil, false
	}
	size, start := uint64(data[0]), 1
	if size > 0xfb {
		if start += [...]int{2, 3, 8}[size-0xfc]; start > len(data) {
			return nil, nil, false
		}
		size = littleEndian(data[1:start])
	}
	if data = data[start:]; size > uint64(len(data)) {
		return nil, nil, false
	}
	return data[:size], data[size:], true
}

// A jsonStep leads to the member with the key or, if that is nil, to an element.
type jsonStep struct {
	key     []byte
	index   int
	fromEnd bool
}

var pathStep = regexp.MustCompile(`^(?s:\.("(?:[^"\\]|\\.)*")|\.([^."\[]+)|\[(last-?)?(\d*)\])`)

func parsePath(path []byte) (steps []jsonStep, ok bool) {
	if path, ok = bytes.CutPrefix(path, []byte("$")); !ok {
		return nil, false
	}
	for len(path) > 0 {
		parts := pathStep.FindSubmatch(path)
		if parts == nil {
			return nil, false
		}
		step := jsonStep{key: parts[2], fromEnd: parts[3] != nil}
		var err error
		if quoted := parts[1]; quoted != nil {
			var key string
			err = json.Unmarshal(quoted, &key)
			step.key = append([]byte{}, key...)
		} else if step.key == nil && string(parts[0]) != "[last]" {
			step.index, err = strconv.Atoi(string(parts[4]))
		}
		if err != nil {
			return nil, false
		}
		steps, path = append(steps, step), path[len(parts[0]):]
	}
	return steps, true
}

// A jsonNode is a value that can be changed. Only the containers on the path
// of a diff are opened.
type jsonNode struct {
	key      []byte
	value    jsonValue
	opened   *jsonContainer
	children []jsonNode
}

// open takes its children from a budget, as a [jsonWriter] does, and for the same reason.
func (n *jsonNode) open(budget *int) bool {
	if n.opened != nil {
		return true
	}
	c, ok := n.value.container()
	if *budget -= c.count; *budget < 0 {
		return false
	}
	for i := 0; ok && i < c.count; i++ {
		child := jsonNode{value: c.value(i)}
		if c.isObject {
			child.key, ok = c.key(i)
		}
		n.children = append(n.children, child)
	}
	n.opened = &c
	return ok
}

// find returns the place of the step's child, or that where it would go. The
// server sorts keys by their length first.
func (n *jsonNode) find(step jsonStep) (i int, found bool) {
	if step.key != nil {
		return slices.BinarySearchFunc(n.children, step.key, func(child jsonNode, key []byte) int {
			return cmp.Or(cmp.Compare(len(child.key), len(key)), bytes.Compare(child.key, key))
		})
	}
	if i = step.index; step.fromEnd {
		i = len(n.children) - 1 - i
	}
	return min(max(i, 0), len(n.children)), i >= 0 && i < len(n.children)
}

func (n *jsonNode) apply(op byte, steps []jsonStep, value jsonValue, budget *int) bool {
	if len(steps) == 0 {
		*n = jsonNode{key: n.key, value: value}
		return op == diffReplace
	}
	if len(steps) > jsonMaxDepth || !n.open(budget) || n.opened.isObject != (steps[0].key != nil) {
		return false
	}
	i, found := n.find(steps[0])
	switch {
	case len(steps) > 1 || op == diffReplace:
		return found && n.children[i].apply(op, steps[1:], value, budget)
	case op == diffRemove && found:
		n.children = slices.Delete(n.children, i, i+1)
	case op == diffRemove || found && n.opened.isObject:
		return false
	default:
		n.children = slices.Insert(n.children, i, jsonNode{key: steps[0].key, value: value})
	}
	return true
}

func (n *jsonNode) write(w *jsonWriter, depth int) {
	if n.opened == nil {
		w.value(n.value, depth)
		return
	}
	brackets := bracketsOf(n.opened)
	w.text = append(w.text, brackets[0])
	for i := 0; i < len(n.children) && !w.failed; i++ {
		if i > 0 {
			w.text = append(w.text, ',')
		}
		if n.opened.isObject {
			w.key(n.children[i].key)
		}
		n.children[i].write(w, depth+1)
	}
	w.text = append(w.text, brackets[1])
}
