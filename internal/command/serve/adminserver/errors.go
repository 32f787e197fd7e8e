package adminserver

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"example.com/mq/internal/connect/adminapi"
	"example.com/mq/pkg/embedbroker"
)

var errReaderLost = errors.New("its reader stopped reading, or the connection was closed")

func badRequest(format string, args ...any) error {
	return &adminapi.Error{Code: adminapi.CodeBadRequest, Message: fmt.Sprintf(format, args...)}
}

// A methodError is for a path that has a route with another method.
type methodError struct{ path, allowed string }

func (e *methodError) Error() string { return e.path + " takes only " + e.allowed }

// refuse answers with an error, in place of a body that has not begun.
func (a *answer) refuse(err error) {
	body := errorOf(err)
	status := statusOf(body.Code)
	if wrong, ok := errors.AsType[*methodError](err); ok {
		body.Code, status = adminapi.CodeBadRequest, http.StatusMethodNotAllowed
		a.header.Set("Allow", wrong.allowed)
	}
	a.header.Set("Content-Type", jsonType)
	a.response.WriteHeader(status)
	a.body.Reset(a)
	_ = a.line(body)
	_ = a.flush()
}

func errorOf(err error) *adminapi.Error {
	if own, ok := errors.AsType[*adminapi.Error](err); ok {
		return own
	}
	if missing, ok := errors.AsType[*embedbroker.NotFoundError](err); ok {
		return &adminapi.Error{Code: adminapi.CodeNotFound, Message: err.Error(), Nearest: missing.Nearest}
	}
	return &adminapi.Error{Code: codeOf(err), Message: err.Error()}
}

func codeOf(err error) adminapi.ErrorCode {
	switch {
	case errors.Is(err, embedbroker.ErrNotStored): // first, since it may wrap its cause
		return adminapi.CodeNotStored
	case errors.Is(err, embedbroker.ErrNotConnected):
		return adminapi.CodeNotConnected
	case errors.Is(err, embedbroker.ErrNoBacklog):
		return adminapi.CodeNoBacklog
	case errors.Is(err, embedbroker.ErrNoDataDir):
		return adminapi.CodeNoDataDir
	case errors.Is(err, embedbroker.ErrPeekTooLarge):
		return adminapi.CodeTooLarge
	case errors.Is(err, embedbroker.ErrClosed), errors.Is(err, embedbroker.ErrBackupRunning), errors.Is(err, context.Canceled):
		return adminapi.CodeUnavailable
	}
	return adminapi.CodeFailed
}

func statusOf(code adminapi.ErrorCode) int {
	switch code {
	case adminapi.CodeBadRequest, adminapi.CodeTooLarge:
		return http.StatusBadRequest
	case adminapi.CodeNoRoute, adminapi.CodeNotFound:
		return http.StatusNotFound
	case adminapi.CodeNotConnected, adminapi.CodeNoBacklog, adminapi.CodeNoDataDir:
		return http.StatusConflict
	case adminapi.CodeNotStored:
		return http.StatusInsufficientStorage
	case adminapi.CodeUnavailable:
		return http.StatusServiceUnavailable
	}
	return http.StatusInternalServerError
}
