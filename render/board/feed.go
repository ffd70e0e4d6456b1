package board

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/query"
)

const (
	maxFeedRows    = 14
	maxOtherEvents = 3
)

// feedRow is one wake, or one event that belongs to no wake.
type feedRow struct {
	*query.Activity
	// Key identifies the row, and is stable while events are added to it.
	Key string
	// Primary is the event that represents the row. Others are the row's remaining events.
	Primary query.Event
	Others  []query.Event
	// OmittedCount is the number of events that Others omits.
	OmittedCount int
	// Description is the row's text if no single event describes the row. Working is true while a call is in flight.
	Description string
	Working     bool
	// Images contains the row's first image render events, at most maxImages.
	Images []query.Event
	// Call is the reservation whose Output is being streamed.
	Call   events.ID
	Output string
}

func (v *pageContext) buildFeed() (rows []feedRow, nextPageEvent events.ID, err error) {
	startCommit := v.State.Head().Commit
	var outputByCall map[events.ID]string
	if v.address.Event != "" {
		event, err := v.ResolveEventName(v.address.Event)
		if startCommit = event.Commit; err != nil {
			return nil, nextPageEvent, err
		}
	} else if v.isLive() {
		_, outputByCall, _ = v.session.latestSnapshot()
	}
	feed, err := v.ReadFeed(startCommit, maxFeedRows, slices.Collect(maps.Keys(outputByCall)))
	var idleRows []feedRow
	for _, activity := range feed.Rows {
		if row := v.buildFeedRow(activity, outputByCall); row.Working {
			rows = append(rows, row)
		} else {
			idleRows = append(idleRows, row)
		}
	}
	return append(rows, idleRows...), feed.Earlier, err
}

var activityByRole = map[events.Role]string{
	events.Generator: "is drafting", events.Critic: "is checking", events.Resolver: "is mending", events.Script: "is running a tool for", events.Renderer: "is rendering",
}

func (v *pageContext) buildFeedRow(activity *query.Activity, outputByCall map[events.ID]string) feedRow {
	row := feedRow{Activity: activity, Primary: activity.Last, Key: chooseString(activity.Task != "", activity.Last.Trace, activity.Last.ID.Short())}
	subject := v.inlineLabel(row.Primary.Target)
	if row.TaskCount > 1 {
		subject += fmt.Sprintf(" and %d more", row.TaskCount-1)
	}
	lastEventRow, _ := v.State.GetEvent(row.Last.ID)
	isRunning := v.isLive() && v.snapshot.local.Alive && lastEventRow.Position > v.snapshot.local.Run.StartPosition && !v.isStopped(row.Last.Actor.Name)
	settlement, isSettlement := row.Last.Payload.(*events.Settlement)
	switch {
	case isRunning && len(row.InFlight) > 0:
		call := row.InFlight[0]
		row.Working, row.Description = true, activityByRole[call.Actor.Role]+" "+subject
		row.Call, row.Output = call.ID, truncateToTail(extractJSONStrings(outputByCall[call.ID]))
	case row.Last.IsRetirement() && len(row.Events) > 1:
		row.Description = "removed " + events.FormatCount(len(row.Events), "render") + " that the work no longer needs" + formatOtherActors(row.Events)
	case row.Last.IsAssetWork():
		row.Images = selectImages(row.Events)
		if len(row.Events) > 0 {
			row.Primary = row.Events[0]
		}
		if len(row.Events) > 1 {
			row.Description = "made " + events.FormatCount(len(row.Events), "render") + formatOtherActors(row.Events)
		}
	case len(row.Events) > 0:
		chronologicalEvents := slices.Clone(row.Events)
		slices.Reverse(chronologicalEvents)
		primaryIndex := max(slices.IndexFunc(chronologicalEvents, func(e query.Event) bool { return e.Type == events.ArtifactCommitted }), 0)
		row.Primary = chronologicalEvents[primaryIndex]
		row.Others = slices.Delete(chronologicalEvents, primaryIndex, primaryIndex+1)
		row.OmittedCount = max(len(row.Others)-maxOtherEvents, 0)
		row.Others = row.Others[:len(row.Others)-row.OmittedCount]
	case row.HasEnded:
		row.Description = "went over " + subject + ", and changed nothing"
	case isSettlement && settlement.Problem != "":
		row.Description = "got no usable answer for " + subject
	default:
		row.Description = "worked on " + subject
	}
	return row
}

func selectImages(renders []query.Event) (images []query.Event) {
	const maxImages = 4
	for _, event := range renders {
		if manifest, ok := event.Payload.(*events.Manifest); ok && manifest.Asset.Format.IsImage() && len(images) < maxImages {
			images = append(images, event)
		}
	}
	return images
}

// formatOtherActors formats the actors of renders other than the first event's actor, as in ", with Sound and Camera".
func formatOtherActors(renders []query.Event) string {
	var names []string
	for _, event := range renders {
		if name := capitalize(event.Actor.Name); event.Actor.Name != renders[0].Actor.Name && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return chooseString(len(names) == 0, "", ", with "+strings.Join(names, " and "))
}
