package cloud

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/nodemark/nodemark/internal/facts"
)

const (
	// gcpLongPollTimeout is how long the service may hold a long poll.
	gcpLongPollTimeout = time.Minute
	// gcpMissingKeyInterval is the time between two requests for a key that is not served.
	gcpMissingKeyInterval = 15 * time.Second
	// gcpNothingYet is one way to say that no maintenance is planned. It can come with status 503.
	gcpNothingYet = "no notifications have been received yet"
)

func gcpFeeds(c *client) []feed {
	upcoming := gcpRequest("upcoming-maintenance?alt=json")
	upcoming.acceptBody = gcpNothingYet
	return []feed{
		gcpFeed(c, preemption, gcpRequest("preempted?alt=text"), gcpPreempted),
		gcpFeed(c, maintenance, gcpRequest("maintenance-event?alt=text"), gcpHostEvent),
		gcpFeed(c, maintenance, upcoming, func(ctx context.Context, body string) answer {
			return gcpUnlessMigrating(ctx, c, gcpUpcoming(body))
		}),
	}
}

// gcpFeed follows one key by long poll. The path of r has a query.
func gcpFeed(c *client, k kinds, r request, parse func(context.Context, string) answer) feed {
	var etag string
	return feed{kinds: k, ask: func(ctx context.Context) answer {
		got, err := gcpNext(ctx, c, r, etag)
		etag = got.etag
		switch {
		case hasStatus(err, http.StatusNotFound):
			// Only GCP's own service may say that a key is not served.
			return answer{err: gcpZone(ctx, c).Err(), delay: gcpMissingKeyInterval}
		case err != nil:
			return answer{err: err}
		}
		a := c.wrapErrors(r, parse(ctx, got.body))
		if a.err != nil {
			etag = ""
		}
		a.longPoll = etag != ""
		return a
	}}
}

// gcpNext waits for the value to differ from etag, if there is one. A long poll
// that breaks is followed by a plain request, which tells whether the service is there.
func gcpNext(ctx context.Context, c *client, r request, etag string) (reply, error) {
	if etag != "" {
		held := r
		held.path += fmt.Sprintf("&wait_for_change=true&timeout_sec=%.0f&last_etag=%s", gcpLongPollTimeout.Seconds(), url.QueryEscape(etag))
		got, err := c.tryFor(ctx, gcpLongPollTimeout+Timeout, held)
		if err == nil {
			return got, nil
		}
		if c.pauseLeft() > 0 {
			return reply{}, c.failure(r, err)
		}
	}
	return c.do(ctx, r)
}

func gcpPreempted(_ context.Context, value string) answer {
	switch value {
	case "FALSE":
		return answer{}
	case "TRUE":
		return oneNotice(preemption, facts.Notice{ID: "preempted", Detail: "GCP is preempting this instance"})
	}
	return answer{err: replyError("is not TRUE or FALSE")}
}

func gcpHostEvent(_ context.Context, value string) answer {
	switch value {
	case "NONE", "MIGRATE_ON_HOST_MAINTENANCE":
		return answer{}
	case "TERMINATE_ON_HOST_MAINTENANCE":
		return oneNotice(maintenance, facts.Notice{ID: "host", Detail: "GCP will stop this instance for maintenance of its host"})
	}
	return answer{err: replyError("is not a maintenance event")}
}

// gcpUpcoming accepts both spellings of the fields that Google documents.
func gcpUpcoming(body string) answer {
	var e struct {
		Type, MaintenanceType, MaintenanceStatus, WindowStartTime string

		Status string `json:"maintenance_status"`
		Start  string `json:"window_start_time"`
	}
	_ = json.Unmarshal([]byte(body), &e) // what cannot be read stays empty
	at := parseTime(time.RFC3339, cmp.Or(e.WindowStartTime, e.Start))
	switch {
	case cmp.Or(e.MaintenanceType, e.Type, strings.Trim(body, `"`)) == "NONE", body == "{}", strings.Contains(body, gcpNothingYet):
		return answer{}
	case cmp.Or(e.MaintenanceStatus, e.Status) == "ONGOING":
		at = time.Time{}
	case at.IsZero():
		return answer{err: replyError("is not an upcoming maintenance with a start time")}
	}
	return oneNotice(maintenance, facts.Notice{ID: "upcoming", Detail: "GCP has planned maintenance that stops this instance", At: at})
}

// gcpUnlessMigrating drops the notices of an instance that will be migrated live.
func gcpUnlessMigrating(ctx context.Context, c *client, a answer) answer {
	if len(a.entries) == 0 {
		return a
	}
	policy := c.text(ctx, gcpRequest("scheduling/on-host-maintenance"), shape{"MIGRATE or TERMINATE", `MIGRATE|TERMINATE`})
	if value, _ := policy.Get(); value == "TERMINATE" {
		return a
	}
	return answer{err: policy.Err()}
}
