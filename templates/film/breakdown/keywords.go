package breakdown

import (
	"strings"

	"spiral/templates/film/sheet"
)

// keywordSet lists the words that imply an element of a category.
type keywordSet struct {
	category Category
	words    sheet.WordSet
}

var (
	// nounKeywords are singular, and also match their regular plurals.
	nounKeywords = []keywordSet{
		{Vehicles, sheet.NewWordSet(`car truck van bus taxi cab limo limousine sedan jeep suv pickup convertible motorcycle motorbike bike bicycle scooter
			ambulance cruiser tractor hearse wagon carriage train tram boat ferry canoe yacht ship helicopter airplane plane`)},
		{Animals, sheet.NewWordSet(`dog puppy cat kitten horse pony donkey mule cow cattle bull sheep goat pig chicken hen rooster bird crow pigeon parrot owl
			gull seagull fish catfish snake rat spider wolf lion tiger elephant monkey rabbit deer camel poodle bee`)},
		{Wardrobe, sheet.NewWordSet(`coat overcoat raincoat jacket hat cap scarf headscarf glove mitten dress gown suit tuxedo uniform shirt blouse skirt sweater
			cardigan robe bathrobe apron boot shoe sneaker mask helmet jeans trousers pants pajamas pyjamas nightgown veil vest cloak costume overalls sunglasses bikini swimsuit`)},
		{Props, sheet.NewWordSet(`gun pistol revolver rifle shotgun knife sword axe hammer rope phone cellphone telephone laptop radio letter envelope note notebook
			book ledger newspaper magazine map photo photograph key wallet purse handbag bag backpack suitcase briefcase box parcel package bottle cup mug tray plate
			cigarette cigar lighter flashlight torch candle lantern umbrella cane toy doll ball ticket passport badge pen pencil clipboard folder necklace watch coin
			cash money binoculars guitar violin shovel bucket basket blanket towel pill syringe handcuffs cake sandwich beer bouquet flask card microphone`)},
		{SetDressing, sheet.NewWordSet(`table desk chair armchair sofa couch bed bench stool lamp mirror clock curtain rug shelf shelves bookcase cabinet dresser
			painting poster television tv piano stove refrigerator fridge crib chandelier tent`)},
		{Greenery, sheet.NewWordSet("tree hedge bush shrub vine lawn flower daffodil fern cactus foliage")},
		{SpecialEffects, sheet.NewWordSet("fire flame smoke steam fog mist rain snow spark bonfire campfire")},
		{MakeupAndHair, sheet.NewWordSet("blood scar bruise wound gash tattoo wig beard moustache mustache bandage lipstick")},
	}
	// eventKeywords match as they are, in any part of speech.
	eventKeywords = []keywordSet{
		{Stunts, sheet.NewWordSet(`punches tackles wrestles brawl fistfight stabs strangles dives plummets tumbles skids collides drowns headbutts somersaults stunt`)},
		{SpecialEffects, sheet.NewWordSet("explodes explode explosion explosions ablaze raining downpour blizzard snowing fireworks gunfire shatters")},
		{MakeupAndHair, sheet.NewWordSet("bleeding bleeds bloody bloodied bruised scarred tattooed")},
		{Music, sheet.NewWordSet("music song sings singing orchestra jukebox")},
		{Sound, sheet.NewWordSet("gunshot gunshots siren sirens thunder doorbell applause footsteps buzzes beeps honks creaks barks chimes")},
		{VisualEffects, sheet.NewWordSet("hologram morphs materializes dematerializes levitates vfx cgi")},
		{Camera, sheet.NewWordSet("aerial underwater steadicam")},
	}
	// headNouns follow a keyword that only modifies them.
	headNouns = sheet.NewWordSet("stop station park lot room store shop call booth line number escape department game track tracks wash bottom")
	// verbLikeNouns are plurals that are more often verbs.
	verbLikeNouns       = sheet.NewWordSet("watches notes fires dresses phones trains boxes keys bags books plates cups suits masks sparks rains steams smokes hammers mirrors photographs ferries ships")
	figurativeWords     = sheet.NewWordSet("like no not without than")
	ambiguousGroupNouns = sheet.NewWordSet("couple family figures judges guards coaches cooks witnesses partners pilots hosts ushers")
)

// lookUpNoun returns the category of a singular or plural noun, or "".
func lookUpNoun(noun string) Category {
	noun = strings.ToLower(noun)
	singular := strings.TrimSuffix(noun, "s")
	for _, set := range nounKeywords {
		if set.words[noun] || set.words[singular] || strings.HasSuffix(noun, "es") && set.words[noun[:len(noun)-2]] && strings.ContainsAny(noun[len(noun)-3:len(noun)-2], "shx") {
			return set.category
		}
	}
	return ""
}

func lookUpEvent(w word) Category {
	for _, set := range eventKeywords {
		if set.words.Has(w.text) {
			return set.category
		}
	}
	return ""
}
