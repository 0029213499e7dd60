package audit

// A history is the journal, by key and by event.
type history struct {
	lives  map[Key][]Event // each key's committed events, in order
	places map[Event]place
	undone map[Event]bool
}

// A place is where a committed event stands.
type place struct {
	transaction int // in the journal
	version     int // in its key's life
}

func newHistory(journal []Transaction) history {
	h := history{lives: map[Key][]Event{}, places: map[Event]place{}, undone: map[Event]bool{}}
	for i, tx := range journal {
		for _, change := range tx.Changes {
			for _, e := range change.Events {
				h.places[e] = place{i, len(h.lives[e.Key])}
				h.lives[e.Key] = append(h.lives[e.Key], e)
			}
		}
		for _, change := range tx.Undone {
			for _, e := range change.Events {
				h.undone[e] = true
			}
		}
	}
	return h
}

// origins gives the events of the log that e may stand for.
func origins(e Event) []Event {
	if e.Op == Read {
		return []Event{{e.Key, Create, e.Row}, {e.Key, Update, e.Row}}
	}
	return []Event{e}
}

func (h history) find(e Event) (place, bool) {
	for _, origin := range origins(e) {
		if p, ok := h.places[origin]; ok {
			return p, true
		}
	}
	return place{}, false
}

func (h history) wasUndone(e Event) bool {
	for _, origin := range origins(e) {
		if h.undone[origin] {
			return true
		}
	}
	return false
}
