package breakdown

import (
	"strings"

	"spiral/templates/film/sheet"
)

var (
	// genericNouns can refer to any character, so in lower case they identify nobody.
	genericNouns = sheet.NewWordSet(`man woman boy girl kid child baby guy lady gentleman person figure stranger teenager teen youth
		father mother dad mom mum son daughter brother sister wife husband friend boyfriend girlfriend driver passenger`)
	roleNouns = sheet.NewWordSet(`accountant actor actress agent aide announcer anchor assistant attendant attorney aunt bailiff baker banker barber
		barista barman bartender beggar bellboy bellhop biker blonde bodyguard boss bouncer bride brunette bum butcher butler cabbie captain
		caretaker cashier chauffeur chef clerk clown coach colleague colonel commander concierge conductor constable cook cop coroner
		corporal courier cousin cowboy customer dancer dealer dentist deputy detective director doctor drunk dude employee engineer executive
		farmer fiance fiancee firefighter gardener goon grandfather grandma grandmother grandpa groom guard guest hooker host hostess housekeeper
		housewife hunter infant inmate inspector instructor intern janitor jogger journalist judge junkie killer landlady landlord lawyer leader
		librarian lieutenant lover magician maid manager marine mayor mechanic medic merchant messenger minister monk musician nanny
		neighbor neighbour nephew niece nun nurse officer official operator orderly owner paramedic partner pastor patient patron pedestrian
		photographer pilot porter preacher president priest prisoner producer professor prosecutor prostitute rabbi receptionist reporter
		rider sailor scientist secretary senator sentry sergeant servant sheriff shopkeeper singer sniper soldier steward stewardess student
		supervisor surgeon teacher technician teller thief thug toddler tourist trooper uncle usher valet vendor veteran waiter waitress
		warden widow witch witness worker writer
		analyst apprentice astronaut attacker bandit bookie bridesmaid broker burglar busboy chaplain cheerleader citizen cleaner client
		commissioner convict coworker editor emt gangster governor gunner headwaiter hijacker hobo intruder jailer juror knight lifeguard
		maitre mercenary midwife miner mourner newscaster onlooker passerby peasant pimp principal psychiatrist ranger
		referee resident roommate salesgirl schoolboy schoolgirl shopper slave spectator stripper tailor terrorist therapist trucker villager visitor`)
	groupNouns = sheet.NewWordSet(`men women children people ladies crowd mob audience congregation passersby folks family couple crew
		staff troops police jury onlookers bystanders spectators villagers townspeople townsfolk mourners commuters shoppers guys extras thieves`)
	titleWords = sheet.NewWordSet(`mr mrs ms miss dr doctor sgt sergeant lt lieutenant capt captain det detective officer agent professor
		prof aunt uncle sheriff senator colonel col sir lord reverend rev judge general gen major admiral chief`)
	functionWords = sheet.NewWordSet(`a an the and of on in to with at by from is are as we see angle close pov one two three four another`)
	bodyNouns     = sheet.NewWordSet(`face faces eye eyes smile grin frown gaze stare expression head hand hands finger fingers fingertips arm arms shoulder
		shoulders leg legs foot feet knee knees lap lips mouth jaw teeth nose ear ears cheek cheeks chin brow forehead neck throat chest
		stomach back wrist fist hair skin body corpse breath breathing reaction reflection side pov`)
	humanVerbs = sheet.NewWordSet(`waits walks runs sits stands looks smiles nods laughs stares watches enters exits leaves takes grabs picks
		puts holds opens shakes sighs says asks steps follows listens glances sees kneels climbs sleeps cries shrugs
		grins frowns whispers shouts yells chats talks speaks drinks eats writes hurries approaches greets hugs kisses gestures peers glares winks paces leans`)
)

// isPersonNoun reports whether noun is an English word for one person.
func isPersonNoun(noun string) bool {
	noun = strings.ToLower(noun[strings.LastIndexByte(noun, '-')+1:])
	return genericNouns.Has(noun) || roleNouns.Has(noun) || hasCompoundSuffix(noun, "man")
}

// isGroupNoun reports whether noun is an English word for several people.
func isGroupNoun(noun string) bool {
	noun = strings.ToLower(noun)
	singular, isPlural := strings.CutSuffix(noun, "s")
	return groupNouns.Has(noun) || isPlural && (isPersonNoun(singular) || isPersonNoun(strings.TrimSuffix(singular, "e"))) || hasCompoundSuffix(noun, "men")
}

// compoundStems precede "man" or "woman" in a noun for a person. Any other such word may be a surname, as Goldman is.
var compoundStems = sheet.NewWordSet("police fire door sales business fisher gun hench fore mail post watch patrol crew camera chair congress news delivery work boat guards milk anchor repair")

func hasCompoundSuffix(noun, suffix string) bool {
	stem, hasSuffix := strings.CutSuffix(noun, suffix)
	return hasSuffix && compoundStems.Has(strings.TrimSuffix(stem, "wo"))
}
