package assets

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/events/state"
	"spiral/gateway/rules"
)

// The defaults of a [[task.asset]].
const defaultWidth, defaultHeight, defaultSeconds = 1280, 720, 6

// AddDeclaredOrders returns a Planner for the orders of templatePlanner, which may be nil, and those that the council's tasks
// declare with [[task.asset]].
func AddDeclaredOrders(templatePlanner Planner) Planner {
	return func(project Project) (orders []Order, err error) {
		if templatePlanner != nil {
			if orders, err = templatePlanner(project); err != nil {
				return nil, err
			}
		}
		for department, task := range project.Council().ListSubscriptions() {
			for i := range task.Assets {
				for lock := range project.ListMatchingLocks(task.PromptPath(&task.Assets[i]), config.AnyValue) {
					if !task.Target.MatchesSubject(lock.Path, config.AnyValue) {
						continue
					}
					order, err := buildDeclaredOrder(project, department, task, &task.Assets[i], lock)
					if err != nil {
						return nil, err
					}
					orders = append(orders, order)
				}
			}
		}
		return orders, nil
	}
}

func buildDeclaredOrder(project Project, department *config.Department, task *config.Subscription, declaration *config.AssetOrder, lock state.Lock) (Order, error) {
	text, err := project.ReadText(lock.Blob)
	if err != nil {
		return Order{}, err
	}
	subject, _ := task.PromptPath(declaration).Match(lock.Path)
	order := Order{
		Name: declaration.Name.Expand(subject), Department: department.Name, Gate: cmp.Or(task.Gate, findLatestOpenedGate(project.State)), Target: lock.Path,
		LockPaths: []string{lock.Path, department.SubscriptionsPath()}, SourceName: declaration.Source.Expand(subject), NeedsApproval: declaration.NeedsApproval,
		Recipe: events.Recipe{Tool: declaration.Tool, Prompt: strings.TrimSpace(declaration.Prompt+"\n\n"+config.DecodeText([]byte(text))) + "\n"},
	}
	if violation := rules.CheckAssetName(order.Name); violation != nil {
		return Order{}, fault.New(fault.Failed, "%s, which task %q orders for %s", violation.Detail, task.Name, lock.Path).WithHint("Change `name` in %s.", department.SubscriptionsPath())
	}
	parameters := &order.Recipe.Parameters
	if declaration.Tool == events.Speech {
		// The prompt of a speech is spoken word for word, so the declared text is its direction.
		order.Recipe.Prompt, parameters.Direction, parameters.Voice = strings.TrimSpace(config.DecodeText([]byte(text))), declaration.Prompt, declaration.Voice
		parameters.CharacterIndexes = []int{0}
		return order, nil
	}
	if declaration.Tool != events.Image {
		parameters.Seconds = cmp.Or(declaration.Seconds, defaultSeconds)
	}
	if declaration.Tool.IsAudio() {
		return order, nil
	}
	parameters.Width, parameters.Height, order.Review.Expectation = cmp.Or(declaration.Width, defaultWidth), cmp.Or(declaration.Height, defaultHeight), order.Recipe.Prompt
	for namedAsset := range project.ListAssets(ReferencePrefix + lock.Path + "/") {
		if namedAsset.IsReference && namedAsset.IsUsable() {
			order.References = append(order.References, ReferenceOrder{Name: namedAsset.Name, Label: path.Base(namedAsset.Name)})
		}
	}
	for _, name := range declaration.References {
		order.References = append(order.References, ReferenceOrder{Name: name.Expand(subject), Label: name.Expand(subject)})
	}
	return order, nil
}

// findLatestOpenedGate returns the last gate that has opened, or else the first gate.
func findLatestOpenedGate(currentState *state.State) string {
	gates := currentState.Council().Gates
	for _, gate := range slices.Backward(gates) {
		if currentState.GetGate(gate.Name).IsOpened() {
			return gate.Name
		}
	}
	return gates[0].Name
}
