package board

import (
	"bytes"
	"context"
	"slices"

	"spiral/events"
	"spiral/events/fault"
	"spiral/gateway/actions"
)

// uploadedDraft is a file whose import waits for the person's confirmation. It is immutable.
type uploadedDraft struct {
	*Upload
	// ID distinguishes the draft from one that another page uploads later.
	ID      events.ID
	Preview actions.ImportResult
}

// ChangeCount returns the number of files that the import would add, change or remove.
func (d *uploadedDraft) ChangeCount() int {
	return len(d.Preview.AddedPaths) + len(d.Preview.ChangedPaths) + len(d.Preview.RemovedPaths)
}

type draftView struct {
	// Draft is nil if no upload waits.
	Draft *uploadedDraft
	// IsRunning is true if a runner would process the import at once. RemainingBudget is empty if that costs nothing.
	IsRunning       bool
	RemainingBudget string
}

func (*draftView) templateAndTitle() (string, string) { return "draft", "New draft" }

func (v *pageContext) buildDraftView() (pageView, error) {
	if !v.canImport() {
		return nil, fault.New(fault.Usage, "a draft can be imported only at the newest event of a project whose template has an importer")
	}
	_, isClaimed := v.State.GetActiveClaim()
	return &draftView{Draft: v.snapshot.local.draft, IsRunning: v.snapshot.local.Alive || isClaimed, RemainingBudget: v.formatRemainingBudget()}, nil
}

func (v *pageContext) canImport() bool {
	_, err := v.session.project().FindImporter()
	return v.isLive() && err == nil
}

// previewDraft stores upload as the session's draft, with the changes that importing it would make.
func (a *action) previewDraft(upload *Upload) (*uploadedDraft, error) {
	importer, err := a.project().FindImporter()
	if err != nil {
		return nil, err
	}
	preview, err := (&actions.Person{Gateway: a.Gateway}).PreviewImport(importer, upload.Name, upload.Data)
	if err != nil {
		return nil, err
	}
	draft := &uploadedDraft{upload, events.NewID(), preview}
	a.draft.Store(draft)
	return draft, nil
}

func (a *action) uploadDraft(context.Context) (actionResult, error) {
	if a.upload == nil {
		return actionResult{}, errMissingUpload
	}
	if err := a.Keys.Secrets.CheckText(a.upload.Name, string(a.upload.Data)); err != nil {
		return actionResult{}, err
	}
	_, err := a.previewDraft(a.upload)
	return actionResult{Message: "The draft was read. Nothing is recorded until you import it."}, err
}

func (a *action) discardDraft(context.Context) (actionResult, error) {
	a.draft.Store(nil)
	return actionResult{Message: "The draft is discarded."}, nil
}

func (a *action) importDraft(ctx context.Context) (actionResult, error) {
	displayedDraft := a.draft.Load()
	if displayedDraft == nil || displayedDraft.ID.String() != a.form.Get("draft") {
		return actionResult{}, fault.New(fault.Refused, "the uploaded draft has been replaced or discarded since this page was loaded").WithHint("Nothing was imported.")
	}
	draft, err := a.previewDraft(displayedDraft.Upload)
	if err != nil {
		return actionResult{}, err
	}
	if displayed, current := &displayedDraft.Preview, &draft.Preview; !slices.Equal(displayed.ChangedPaths, current.ChangedPaths) || !slices.Equal(displayed.RemovedPaths, current.RemovedPaths) {
		return actionResult{}, fault.New(fault.Refused, "the project has changed since the draft was read").WithHint("Nothing was imported. Review what the draft would replace now.")
	}
	importer, err := a.project().FindImporter()
	if err != nil {
		return actionResult{}, err
	}
	result, err := a.person.ImportFile(ctx, importer, draft.Name, draft.Data)
	if err != nil {
		return actionResult{}, err
	}
	a.draft.CompareAndSwap(draft, nil)
	return actionResult{Message: "Imported " + draft.Name + ".", Event: result.Event, Next: &Address{Surface: overviewSurface}}, nil
}

func (a *action) addReference(ctx context.Context) (actionResult, error) {
	if a.upload == nil {
		return actionResult{}, errMissingUpload
	}
	event, isSent, err := a.project().AddReference(ctx, a.person, a.form.Get("path"), a.upload.Name, bytes.NewReader(a.upload.Data))
	return actionResult{Message: "The reference is stored." + chooseString(isSent, "", " No model receives it yet: that needs an image or video model with room for it."), Event: event}, err
}
