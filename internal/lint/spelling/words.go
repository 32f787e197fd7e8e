package spelling

import (
	"strings"
	"sync"
)

// A wordSet is a list of words, which is indexed on its first use.
type wordSet struct {
	words string
	once  sync.Once
	set   map[string]bool
}

func (s *wordSet) has(word string) bool {
	s.once.Do(func() {
		s.set = map[string]bool{}
		for w := range strings.FieldsSeq(s.words) {
			s.set[w] = true
		}
	})
	return s.set[word]
}

// isCommon reports whether a word is one that topics often have. Two such words are never typos of each other.
func isCommon(word string) bool {
	return commonWords.has(word) || commonWords.has(strings.TrimSuffix(word, "s"))
}

var commonWords = wordSet{words: `
	access action active actor actual actuator adapter address agent air alarm alert alive altitude ambient amount angle answer area arm armed
	attic attribute audio auto automation availability available average back backup balcony ball band bank bar barn base basement basin batch
	bath bathroom battery beacon beam bean bed bedroom beer bell belt bench bending bike bill billing bind binding bird black blade blank blend
	blending blind blink block blower blue board boat body boiler boiling bolt bond bonding book booking boost boot booth bore boring bottle
	bottom brake branch brand bread break breaker brewing bridge bright brightness broker brush bucket buffer build building bulb bump bumper
	burn burner button buzzer cabin cable cage cake call calm camera camp camper canal cap car card cart case cash cast caster casting cell
	cellar center centre chain chair change changed changer channel charge charged charger charging chart chat check chill chiller chime chip
	chute clamp class clean cleaner cleaning clear click client climate clip clock close closed closet cloud cmnd coal coat coating code coil
	coin cold color colour comm command comment complete completed config configuration connect connected connection console consumed consumer
	consumption contact content context control controlled controller cook cooker cooking cool cooler cooling cord core corn cost count counter
	cover crane crate create created crop crush cure curing current curtain cutter cutting cycle daily damp damper dark dash dashboard data date
	dawn day debug deck delay delete deleted delta desk detect detected device diagnostic dial dimmer dining direction disable disabled
	discovery dish disk display distance dock dog door doorbell dose dosing down draft drain drill drilling drive driver drop drum dry dryer
	duct dump dumper duration dusk dust east edge edit effect electric enable enabled energy engine enter entry environment error event exit
	export factory fail failed fall fan farm fast fault feed feeder feeding feet fence field file fill filler filling filter find fire firmware
	first fish flag flame flap flash flask flat fleet flight float flood floor flour flow flower flush foam fold folder folding font food foot
	forecast fork form format forming frame free freezer frequency fridge from front frost fruit fryer fuel full fuse fusion gain game garage
	garden gas gate gateway gauge gear glass glue grade grain grass green grid grill grind grinder grip gripper group guest hall hallway hand
	handle hatch head header heading health heart heartbeat heat heater heating height hill hive hoist hold hole home homeassistant homie hook
	hopper horn horse hose host hot hour house humid humidifier humidify humidity idle idler illuminance image import index indoor info input
	inside internal interval inverter item job joint kettle key kiln kind kitchen label ladder lake lamp land lane laser last latch late lathe
	latitude laundry lawn layer lead leaf leak lean led left lens letter level lever lift lifter light lighting lightning lime limit line liner
	lining link list live living livingroom load loader loading lobby local location lock locked locker locking loft log logic login long
	longitude look loop loss lost lounge lower lunar machine mail main malt manual mark mash mask master match measure measurement media memory
	mesh message meta meter metre metric mill miller milling mind mine miner mirror mist mixer mixing mode model modem modern module moisture
	mold molding monitor month moon motion motor mould mount mouse move movie mower mqtt music mute name nest network news next night node noise
	north note notification notify nozzle number occupancy office offline offset oiler online open opened opener order outdoor outlet output
	outside oven pace pack packer packet packing page paint painting pair pallet pane panel paper parcel park parking part past path patio pause
	paused payload peak peer percent phase phone pick picker picking pier pile pilot ping pipe pitch place plan plane plant plate play played
	player plot plug plus point polar pole poll pond pong pool porch port pose position post pour power presence present preset press pressure
	price prime print printer printing probe process produced producer product production program progress pull pulse pump purge push quality
	query queue race rack radar radiator radio rail rain ramp range rate ratio reactive read reader reading ready real rear reboot receive
	received receiver record recorded recorder red register relay remote remove removed replay reply report request resent reset resp response
	rest restart result ride right ring rinse river road robot rock rocker role roll roller rolling roof room root rope rotor round route router
	rule run running sale salt sample sand sanding save scale scan scene schedule score screen seal sealer sealing seat second seed select
	selected sell selling send sender sense sensor sent serial serve server service servo setpoint setting shade share shed sheet shelf shell
	shellies shelly shift ship shipping shop shopping short shot show shower shutter side sign signal silo sink siren site size skip slab slave
	sleep slide slider slot slow smart smoke snow soak socket soil solar sonar sort sorter sorting sound source south space spare speaker speech
	speed spin spool spot spray spring stack staff stage stair stall stamp stamping stand star start started starter stat state station stats
	status steam steel steer stem step stick stock stone stop stopped storage store storm stove straw stream street string strip stroke study
	summer sump sunset supplier supply swap swing switch sync system table tablet tank tape taper target task tasmota team tele telemetry temp
	temperature term terrace test tester testing text thermostat thing tick tide tile tilt time timeout timer timestamp tipper tire title toggle
	toilet token tone tool topic total touch tower trace track tracker traffic trail train trap tray trigger trip truck tube tune tuner tunnel
	turn turner type unit unlock update updated updater upper uptime usage user vacuum value valve vault vehicle vendor vent version video view
	voice volt voltage volume wafer wagon wait wake walk wall ward warm warn warning wash washer washing waste watch water watt wave weather
	week weight weld welder welding well west wheel white width wifi will winch wind winder winding window wine wing winter wiper wire wiring
	wood word work worker world wrap wrapper write writer yard year yellow zigbee zone`}

// isDirection reports whether a folded level is one that sets a command or an answer apart from its subject, as in lamp and lamp/set.
func isDirection(level string) bool { return directions.has(level) }

var directions = wordSet{words: `
	set get put cmd cmds cmnd command commands control ctrl action do toggle switch update reset config configure settings
	request req query check response resp res reply answer result ack accepted rejected error
	in out input output rx tx up down read write to from send receive
	target desired availability available online lwt will attributes meta raw json`}

// isState reports whether a folded level is one that a device adds to the topic of its commands, to report on.
func isState(level string) bool {
	return level == "state" || level == "status" || level == "stat" || level == "value"
}
