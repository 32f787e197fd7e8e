package spelling

import (
	"strings"
	"sync"
)

func setOf(words string) func() map[string]bool {
	return sync.OnceValue(func() map[string]bool {
		set := map[string]bool{}
		for word := range strings.FieldsSeq(words) {
			set[word] = true
		}
		return set
	})
}

// isCommon reports whether a word is one that topics often have. Two such words are never typos of each other.
func isCommon(word string) bool {
	return commonWords()[word] || commonWords()[strings.TrimSuffix(word, "s")]
}

var commonWords = setOf(`
	access action active actor actual actuator adapter address agent air alarm alert alive altitude ambient amount
	angle answer area arm armed attic attribute audio auto automation availability available average back backup balcony
	band bank bar base basement batch bath bathroom battery beacon bed bedroom bell belt bike black blank blind blink block blue board
	boiler bolt book boost boot bridge bright brightness broker bulb button buzzer cabin cable call calm camera cap car card
	cell cellar center centre chain chair change changed changer channel charge charged charger charging chart chat check chime
	clean clear click client climate clock cmnd close closed closet cloud code coil cold color colour comm command comment complete completed
	config configuration connect connected connection console consumed consumer consumption contact content context control controlled controller
	cook cool cooler cooling core cost count counter cover create created current curtain cycle daily damp damper dark dash dashboard data date day
	debug delay delete deleted delta desk detect detected device diagnostic dimmer dining direction disable disabled discovery disk display distance dock dog
	door doorbell down drain drive driver drop dry dryer dump duration dust east edge edit effect electric enable enabled energy engine
	enter entry environment error event exit export factory fail failed fall fan fast fault feed feet fence field file fill filter find fire firmware first
	flag flash flat fleet float flood floor flow flush font food foot forecast form format frame free freezer frequency fridge from front frost fuel full
	game garage garden gas gate gateway gauge green grid grill group guest hall hallway head header heading health heart heartbeat heat heater heating
	height hold home homeassistant homie host hot hour house humidifier humidify humidity idle illuminance image import index indoor info input inside internal interval inverter
	item job joint key kind kitchen lake lamp land lane laser last late latitude laundry lawn layer leak led left letter level lift light lighting lightning
	limit line link list live living livingroom load lobby local location lock locked locker log logic login long longitude look loop loss lost lounge lower
	machine mail main manual mark mask master match measure measurement media memory message meta meter metre metric mind mist mode model modem modern module
	moisture monitor month moon motion motor mount mouse move movie mower mqtt music mute name nest network news next night node noise north note notification notify
	number occupancy office offline offset online open opened opener order outdoor outlet output outside oven pace pack packet page pair pane panel park part path patio
	pause paused payload peak percent phase phone ping plan plane plant plate play played player plot plug plus point poll pond pong pool porch port pose position post
	power presence present preset pressure price print printer probe process produced producer product production program progress pull pulse pump push quality query queue
	race rack radar radiator radio rail rain ramp range rate ratio reactive read reader reading ready real rear reboot receive received receiver record recorded recorder
	red register relay remote remove removed replay reply report request resent reset resp response rest restart result right ring road robot role roll roller roof room root round
	route router rule run running sale salt sample save scale scan scene schedule score screen seat second select selected send sender sense sensor sent serial serve server service servo
	setpoint setting shade share shed shell shellies shelly shift ship shop short shot show shower shutter side sign signal siren site size skip slave sleep slot slow smart smoke snow socket soil
	solar sound source south space spare speaker speech speed spot stack staff stage stair stand star start started starter stat state station stats status steam step stock stop stopped storage store storm stove
	stream street string strip study summer sunset supply swing switch sync system table tablet tank target task tasmota team telemetry tele temp temperature term terrace test text thermostat thing tick tide tile
	tilt time timeout timer timestamp title toggle toilet token tone tool topic total touch tower trace track tracker traffic trail train trigger trip truck tune tuner type unit unlock update updated updater
	upper uptime usage user vacuum value valve vehicle vent version video view voice volt voltage volume wait wake walk wall ward warm warn warning wash washer waste watch water watt wave weather week
	weight well west wheel white width wifi will wind window wine wing winter wire word work worker world write writer yard year yellow zigbee zone`)

// isDirection reports whether a folded level is one that sets a command or an answer apart from its subject, as in lamp and lamp/set.
func isDirection(level string) bool { return directions()[level] }

var directions = setOf(`
	set get put cmd cmds cmnd command commands control ctrl action do toggle switch update reset config configure settings
	request req query check response resp res reply answer result ack accepted rejected error
	in out input output rx tx up down read write to from send receive
	target desired availability available online lwt will attributes meta raw json`)

// isState reports whether a folded level is one that a device adds to the topic of its commands, to report on.
func isState(level string) bool {
	return level == "state" || level == "status" || level == "stat" || level == "value"
}
