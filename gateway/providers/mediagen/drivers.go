package mediagen

import (
	"spiral/events"
	"spiral/gateway/providers"
)

// millidollar is a thousandth of a dollar. The listed prices were checked on 2027-01-09 against stored copies of the services'
// documentation and of third parties' tables. A price per token is converted to the tool's unit and rounded up.
const millidollar = events.Dollar / 1000

var allTools = []events.MediaTool{events.Image, events.Speech, events.Sound, events.Music, events.Video}

// OpenAI is the media driver for OpenAI and compatible servers.
var OpenAI = &providers.MediaDriver{Tools: []events.MediaTool{events.Image, events.Speech}, NewModel: newOpenAI, Models: map[string]providers.ListedModel{
	"gpt-image-2.6-flare":    {Tool: events.Image, Price: 60 * millidollar},
	"gpt-image-2.6-sunburst": {Tool: events.Image, Price: 60 * millidollar},
	"gpt-image-2.5-flare":    {Tool: events.Image, Price: 60 * millidollar},
	"gpt-image-2.5-sunburst": {Tool: events.Image, Price: 60 * millidollar},
	"gpt-image-2":            {Tool: events.Image, Price: 60 * millidollar},
	"gpt-realtime-2.1":       {Tool: events.Speech, Price: 120 * millidollar},
	"gpt-realtime-2.1-mini":  {Tool: events.Speech, Price: 40 * millidollar},
}}

// Gemini is the media driver for Gemini.
var Gemini = &providers.MediaDriver{Tools: []events.MediaTool{events.Image, events.Speech, events.Music, events.Video}, NewModel: newGemini, Models: map[string]providers.ListedModel{
	"gemini-nano-banana-3":        {Tool: events.Image, Price: 40 * millidollar},
	"gemini-nano-banana-2.1":      {Tool: events.Image, Price: 40 * millidollar},
	"gemini-3.1-flash-lite-image": {Tool: events.Image, Price: 35 * millidollar},
	"gemini-3.1-flash-image":      {Tool: events.Image, Price: 68 * millidollar},
	"gemini-3-pro-image":          {Tool: events.Image, Price: 135 * millidollar},
	"gemini-omni-1.2-flash":       {Tool: events.Video, Price: 75 * millidollar},
	"gemini-omni-1.1-flash":       {Tool: events.Video, Price: 105 * millidollar},
	"gemini-3.8-flash-tts":        {Tool: events.Speech, Price: 45 * millidollar},
	"gemini-3.8-flash-lite-tts":   {Tool: events.Speech, Price: 30 * millidollar},
	"lyria-4":                     {Tool: events.Music, Price: 100 * millidollar},
	"lyria-3.5":                   {Tool: events.Music, Price: 80 * millidollar},
	"lyria-3-clip-preview":        {Tool: events.Music, Price: 40 * millidollar},
}}

// Command is the media driver for command lines.
var Command = &providers.MediaDriver{Tools: allTools, NewModel: newCommand}

// ElevenLabsDriver registers ElevenLabs.
var ElevenLabsDriver = &providers.Driver{Name: "elevenlabs", KeyVariables: []string{"ELEVENLABS_API_KEY"}, Media: &providers.MediaDriver{
	Tools: []events.MediaTool{events.Speech, events.Sound, events.Music}, NewModel: newElevenLabs, Models: map[string]providers.ListedModel{
		"eleven_v4":               {Tool: events.Speech, Price: 180 * millidollar},
		"eleven_v3":               {Tool: events.Speech, Price: 180 * millidollar},
		"eleven_multilingual_v2":  {Tool: events.Speech, Price: 180 * millidollar},
		"eleven_flash_v2_5":       {Tool: events.Speech, Price: 90 * millidollar},
		"eleven_text_to_sound_v3": {Tool: events.Sound, Price: 8 * millidollar},
		"eleven_text_to_sound_v2": {Tool: events.Sound, Price: 8 * millidollar},
		"music_v2_5":              {Tool: events.Music, Price: 10 * millidollar},
		"music_v2":                {Tool: events.Music, Price: 10 * millidollar},
	},
}}

// FalDriver registers fal.
var FalDriver = &providers.Driver{Name: "fal", KeyVariables: []string{"FAL_KEY"}, Media: &providers.MediaDriver{
	Tools: []events.MediaTool{events.Image, events.Sound, events.Music, events.Video}, NewModel: newFal, Models: listFalModels(),
}}

// ComfyUIDriver registers ComfyUI.
var ComfyUIDriver = &providers.Driver{Name: "comfyui", URLVariable: "COMFYUI_URL", Media: &providers.MediaDriver{
	Tools: allTools, NewModel: newComfyUI, WorkflowURL: defaultComfyURL,
}}
