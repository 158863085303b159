package server

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/store"
	export "github.com/countersign-dev/countersign/server/audit"
	"github.com/countersign-dev/countersign/templates/audit"
)

const auditPageSize = 50

func (s *Server) auditRoutes(e *echo.Echo) {
	auditors := s.only(policy.User.Audits)
	e.GET("/audit", s.auditCalls, auditors)
	e.GET("/audit/changes", s.auditChanges, auditors)
	e.GET("/audit/charts", s.auditCharts, auditors)
	e.GET("/audit/export.csv", s.auditExport(export.CSV, "text/csv; charset=utf-8"), auditors)
	e.GET("/audit/export.jsonl", s.auditExport(export.JSONLines, "application/jsonl"), auditors)
	e.GET("/audit/:call", s.auditCall, auditors)
}

// auditQuery reads the search form.
func auditQuery(c echo.Context) (q audit.Query, f store.CallFilter, err error) {
	if (&echo.DefaultBinder{}).BindQueryParams(c, &q) != nil || q.Offset < -24*60 || q.Offset > 24*60 {
		return q, f, refusal(orchestrator.Invalid, "next must come from an earlier page, and offset must be a time zone's minutes east of UTC.")
	}
	day := func(text string, later int) time.Time {
		t, bad := time.ParseInLocation(time.DateOnly, text, time.FixedZone("", 60*q.Offset))
		if text == "" {
			return time.Time{}
		} else if bad != nil {
			err = refusal(orchestrator.Invalid, "from and to must be dates such as 2027-01-31.")
		}
		return t.AddDate(0, 0, later)
	}
	f = store.CallFilter{Text: q.Text, Tool: q.Tool, Person: strings.TrimSpace(q.Person), Status: q.Status, Level: q.Level, From: day(q.From, 0), Until: day(q.To, 1)}
	return q, f, err
}

func (s *Server) auditCalls(c echo.Context) error {
	ctx := c.Request().Context()
	q, filter, err := auditQuery(c)
	if err != nil {
		return err
	}
	page, err := s.store.AuditCalls(ctx, filter, q.Next, auditPageSize)
	if err != nil {
		return err
	}
	tools, toolsErr := s.store.CalledTools(ctx)
	people, peopleErr := s.store.Users(ctx)
	if err := errors.Join(toolsErr, peopleErr); err != nil {
		return err
	}
	return s.render(c, http.StatusOK, audit.Calls(q, page, tools, people))
}

func (s *Server) auditCall(c echo.Context) error {
	ctx := c.Request().Context()
	record, err := s.store.AuditCall(ctx, c.Param("call"))
	if err != nil {
		return err
	}
	events, err := s.store.CallEvents(ctx, record.Call)
	if err != nil {
		return err
	}
	proposals, err := s.store.Proposals(ctx, record.Proposal.Session)
	if err != nil {
		return err
	}
	asked, err := s.askedFor(ctx, record.Call, proposals)
	if err != nil {
		return err
	}
	return s.render(c, http.StatusOK, audit.Call(record, asked, events))
}

func (s *Server) auditChanges(c echo.Context) error {
	q, _, err := auditQuery(c)
	if err != nil {
		return err
	}
	changes, next, err := s.store.Changes(c.Request().Context(), q.Next, auditPageSize)
	if err != nil {
		return err
	}
	return s.render(c, http.StatusOK, audit.Changes(q, changes, next))
}

func (s *Server) auditCharts(c echo.Context) error {
	period, _ := strconv.Atoi(c.QueryParam("days"))
	if !slices.Contains(audit.Periods, period) {
		period = 30
	}
	tools, days, err := s.store.Tallies(c.Request().Context(), time.Now().AddDate(0, 0, 1-period))
	if err != nil {
		return err
	}
	return s.render(c, http.StatusOK, audit.Charts(period, tools, days))
}

func (s *Server) auditExport(format export.Format, mediaType string) echo.HandlerFunc {
	return func(c echo.Context) error {
		_, filter, err := auditQuery(c)
		if err != nil {
			return err
		}
		header := c.Response().Header()
		header.Set("Content-Type", mediaType)
		header.Set("Content-Disposition", fmt.Sprintf(`attachment; filename="audit-%s.%s"`, time.Now().UTC().Format(time.DateOnly), format))
		if err = export.Export(c.Request().Context(), c.Response(), s.store, filter, format); err == nil {
			return nil
		}
		if c.Response().Committed {
			_ = s.explain(c, err)
			panic(http.ErrAbortHandler) // so that part of the file cannot pass for all of it
		}
		header.Del("Content-Type")
		header.Del("Content-Disposition")
		return err
	}
}
