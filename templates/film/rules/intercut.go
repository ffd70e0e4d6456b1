package rules

import (
	"slices"

	"spiral/templates/film/artifact"
	"spiral/templates/film/breakdown"
)

// planIntercutSpeech frames the speaker alone, so that the two ends of a call never share a frame.
func (p *planner) planIntercutSpeech(i int) {
	passage := p.scene.Passages[i]
	line, length := p.buildLine(passage)
	cast := p.resolveVisibleCast(passage.Speakers)
	if len(cast) == 0 {
		p.addShot(p.buildOffScreenShot(passage, line, length))
		return
	}
	shot := newShot(passage.Slugline, mediumClose, cast)
	shot.Lines, shot.Duration = []artifact.Line{line}, length
	p.addShot(shot)
	p.isolateLastShot()
	p.pastSpeakers = append(p.pastSpeakers, cast[0])
}

func (p *planner) planIntercutAction(passage breakdown.Passage) {
	p.planAction(passage)
	p.isolateLastShot()
}

// isolateLastShot keeps only the first character of the last shot, and moves the shot to that character's end of the call.
func (p *planner) isolateLastShot() {
	shot := p.lastShot()
	if len(shot.Cast) == 0 {
		return
	}
	if shot.Cast = shot.Cast[:1]; shot.Framing == twoShot || shot.Framing == group {
		shot.Framing = medium
	}
	if slices.Contains(p.remoteCast, shot.Cast[0]) {
		shot.Location = p.remoteLocation
	}
}
