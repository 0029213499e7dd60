package worker

import "slices"

var rowData = rest.Bool("rest.row.data").Default("true").
	Doc("Whether replies may show the values of rows: transactions, the keys that a verification finds, sample events, and statements of DDL.")

// shownVerification leaves out the keys, if the worker shows no rows.
func (w *Worker) shownVerification(v Verification) Verification {
	if rowData.Get(w.cfg) {
		return v
	}
	v.Topics = slices.Clone(v.Topics)
	for i := range v.Topics {
		v.Topics[i].Findings = slices.Clone(v.Topics[i].Findings)
		for j := range v.Topics[i].Findings {
			v.Topics[i].Findings[j].Key = nil
		}
	}
	return v
}

// shownReport likewise leaves out the samples. Their values are made up, but for columns' defaults.
func (w *Worker) shownReport(r Report) Report {
	if !rowData.Get(w.cfg) {
		for i := range r.Tables {
			r.Tables[i].Sample = nil
		}
	}
	return r
}
