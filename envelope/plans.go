package envelope

const (
	planSlots = 1 << 10
	maxPlans  = 1 << 15
	maxCost   = 16 << 20
)

// Plans remembers what was compiled for each shape. Finding a plan again costs
// one comparison, unless two shapes in use compete for a slot. Beyond 32,768
// shapes, or 16 MB of inferred ones, it forgets them all, which bounds its
// memory. The zero Plans is ready, and it is not safe for concurrent use.
type Plans[T any] struct {
	recent [planSlots]struct {
		shape *Shape
		plan  T
	}
	all  map[*Shape]T
	cost int
}

// Get returns the plan that was put for s.
func (p *Plans[T]) Get(s *Shape) (T, bool) {
	slot := &p.recent[s.serial%planSlots]
	if slot.shape == s {
		return slot.plan, true
	}
	plan, ok := p.all[s]
	if ok {
		slot.shape, slot.plan = s, plan
	}
	return plan, ok
}

// Put remembers the plan for a shape that has none.
func (p *Plans[T]) Put(s *Shape, plan T) {
	if p.all == nil || len(p.all) >= maxPlans || p.cost > maxCost {
		*p = Plans[T]{all: map[*Shape]T{}}
	}
	p.cost += s.cost
	p.all[s] = plan
}
