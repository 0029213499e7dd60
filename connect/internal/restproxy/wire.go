package restproxy

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"sync/atomic"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kgo"
)

// largestReport is far above any real one.
const largestReport = 16 << 10

// checkFit refuses what the API cannot carry unchanged.
func checkFit(r *kgo.Record) error {
	if r.Timestamp.UnixMilli() < 0 || r.Timestamp.UTC().Year() > 9999 {
		return errors.New("the REST proxy takes only timestamps from 1970 to 9999")
	}
	for _, h := range r.Headers {
		if !utf8.ValidString(h.Key) {
			return errors.New("the REST proxy takes only headers whose names are UTF-8")
		}
	}
	return nil
}

// appendRecord leaves out what is null, which the API tells from what is empty.
func appendRecord(b []byte, r *kgo.Record) []byte {
	b = strconv.AppendInt(append(b, `{"partition_id":`...), int64(r.Partition), 10)
	b = r.Timestamp.UTC().AppendFormat(append(b, `,"timestamp":"`...), "2006-01-02T15:04:05.000Z")
	b = append(b, `","headers":[`...)
	for i, h := range r.Headers {
		if i > 0 {
			b = append(b, ',')
		}
		b = appendName(append(b, `{"name":`...), h.Key)
		b = append(appendBytes(b, `,"value":"`, h.Value, `"`), '}')
	}
	b = append(b, ']')
	b = appendBytes(b, `,"key":{"type":"BINARY","data":"`, r.Key, `"}`)
	b = appendBytes(b, `,"value":{"type":"BINARY","data":"`, r.Value, `"}`)
	return append(b, "}\n"...)
}

func appendBytes(b []byte, before string, data []byte, after string) []byte {
	if data == nil {
		return b
	}
	return append(base64.StdEncoding.AppendEncode(append(b, before...), data), after...)
}

func appendName(b []byte, name string) []byte {
	b = append(b, '"')
	for i := range len(name) {
		if c := name[i]; c < ' ' || c == '"' || c == '\\' {
			b = fmt.Appendf(b, `\u%04x`, c)
		} else {
			b = append(b, c)
		}
	}
	return append(b, '"')
}

// A report is the proxy's word on one record, or on a whole request. Numbers that
// it lacks are -1, but for the code.
type report struct {
	Code      int    `json:"error_code"`
	Message   string `json:"message"`
	Partition int32  `json:"partition_id"`
	Offset    int64  `json:"offset"`
}

// An answer is all that came of a request.
type answer struct {
	// reports are those of the first records.
	reports []report
	// If there are too few, either the request was turned down or cut says why.
	turnedDown *report
	cut        error
	// unsure is set if a record without a report may still be written.
	unsure bool
}

func (c *Client) post(ctx context.Context, address *url.URL, records []*kgo.Record) (a answer) {
	var body []byte // not reused, since the transport may read it after it has returned
	for _, r := range records {
		body = appendRecord(body, r)
	}
	var sent atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteHeaders: func() { sent.Store(true) }})
	// With no length it goes in chunks, which makes it a stream of records.
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, address.String(), io.NopCloser(bytes.NewReader(body)))
	if err != nil {
		return answer{cut: err}
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := c.do(req)
	if err != nil {
		return answer{cut: err, unsure: sent.Load()}
	}
	defer resp.Body.Close()
	if status := resp.StatusCode; status != http.StatusOK {
		return answer{turnedDown: readRefusal(resp), unsure: status >= http.StatusInternalServerError || status == http.StatusRequestTimeout}
	}
	a.reports, a.cut = readReports(resp.Body, len(records))
	a.unsure = a.cut != nil
	return a
}

func readRefusal(resp *http.Response) *report {
	var r report
	_ = json.NewDecoder(io.LimitReader(resp.Body, largestReport)).Decode(&r) // a gateway's page has no message
	if r.Code != unknownToItsBroker || resp.StatusCode != http.StatusNotFound {
		r.Code = resp.StatusCode
	}
	return &r
}

// readReports returns an error unless there are n.
func readReports(body io.Reader, n int) ([]report, error) {
	reports := make([]report, 0, n+1)
	decoder := json.NewDecoder(io.LimitReader(body, int64(n+1)*largestReport))
	for i := range n + 1 {
		reports = append(reports, report{Partition: -1, Offset: -1})
		r := &reports[i]
		err := decoder.Decode(r)
		if r.Code == 0 && r.Offset >= 0 {
			r.Code = http.StatusOK // older releases give only failures a code
		}
		switch {
		case i == n && (err != nil || r.Code != http.StatusOK):
			return reports[:n], nil
		case err == nil && r.Code == 0:
			err = errors.New("it sent something else")
			fallthrough
		case err != nil:
			return reports[:i], fmt.Errorf("it did not report on every record: %w", err)
		}
	}
	// Only their order ties reports to records, so none of these can be trusted.
	return nil, errors.New("it reported on more records than it was sent")
}
