package lint_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"example.com/mq/internal/lint"
	"example.com/mq/internal/lint/model"
)

// topicFlag gives every command the one flag that these tests' scripts have.
func topicFlag(string) *pflag.FlagSet {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.StringP("topic", "t", "", "")
	return flags
}

// lintUses lints a project that is written as "pub a/b; sub a/+ | allow a/#", with | between its files.
func lintUses(t *testing.T, project, rule string) (findings []*model.Finding) {
	t.Helper()
	folder := t.TempDir()
	for i, file := range strings.Split(project, " | ") {
		name, text := fmt.Sprint(i, ".sh"), ""
		for use := range strings.SplitSeq(file, "; ") {
			role, topic, _ := strings.Cut(use, " ")
			if role == "allow" {
				name, text = fmt.Sprint(i, ".acl"), text+"topic readwrite "+topic+"\n"
			} else {
				text += "mosquitto_" + role + ` -t "` + topic + "\"\n"
			}
		}
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	selection := lint.Selection{Paths: []string{folder}}
	selection.Reader.Flags = topicFlag
	return slices.DeleteFunc(lint.Check(selection.Read(), lint.Options{}), func(f *model.Finding) bool { return f.Rule != rule })
}

func TestNearMisses(t *testing.T) {
	for _, c := range []struct{ project, wrong, cause, fix string }{
		{"pub home/kitchen/temp | sub home/Kitchen/temp", "home/Kitchen/temp", "letter case", "home/kitchen/temp"},
		{"pub home/kitchen/temp; sub Home/#", "Home/#", "letter case", "home/#"},
		{"pub alarm | sub Alarm", "Alarm", "letter case", "alarm"},
		{"pub /home/door | sub home/door", "/home/door", "a leading slash", "home/door"},
		{"pub home/door | sub /home/+", "/home/+", "a leading slash", "home/+"},
		{"pub home/door/ | sub home/door", "home/door/", "a trailing slash", "home/door"},
		{"pub home//door | sub home/door", "home//door", "a double slash", "home/door"},
		{"pub home/door  | sub home/door", "home/door ", "spaces or invisible characters", "home/door"},
		{"pub home/living_room/lamp | sub home/livingroom/lamp", "home/livingroom/lamp", "what parts the words", "home/living_room/lamp"},
		{"pub home/hall/door | sub home/halldoor", "home/halldoor", "a slash", "home/hall/door"},
		{"pub home/kitchen/temprature | sub home/+/temperature", "home/kitchen/temprature", "a likely typo", "home/kitchen/temperature"},
		{"pub home/$room/humidity | sub home/attic/humditiy | sub home/attic/humidtiy", "home/attic/humidtiy", "a likely typo", "home/attic/humidity"},
		{"pub $base/door/state | sub $prefix/door/staet", "{prefix}/door/staet", "a likely typo", "{prefix}/door/state"},
		{"pub haus/wohnzimmer/licht | sub haus/wohnzimer/licht", "haus/wohnzimer/licht", "a likely typo", "haus/wohnzimmer/licht"},
		{"pub yard/pump_status | sub yard/pump_stauts", "yard/pump_stauts", "a likely typo", "yard/pump_status"},
		{`pub jobs/resize | sub \$share/g/Jobs/+`, "$share/g/Jobs/+", "letter case", "$share/g/jobs/+"},
		{"pub sensors/attic/temp | sub sensor/#", "sensor/#", "a plural", "sensors/#"},
		{"pub flat2/bell/state | sub flat/bell/state", "flat2/bell/state", "a number", "flat/bell/state"},
		{"pub plant/line1/press/temp; pub plant/line2/press/temp; sub plant/+/temp", "plant/+/temp", "one level", "plant/+/+/temp"},
		{"pub plant/press/temp | sub plant/+/+/temp", "plant/+/+/temp", "one level", "plant/+/temp"},
		{"pub sensors/attic/temp | sub sensors/+", "sensors/+", "one level", "sensors/+/+"},
		{"pub home/attic/sensor/temp | sub home/attic/temp", "home/attic/temp", "one level", "home/attic/sensor/temp"},
		{"pub home/door | sub site/home/door", "site/home/door", "one level", "home/door"},
		{"pub home/door/state | sub home/door", "home/door", "one level", "home/door/state"},

		// A subscriber to a whole branch bears out no spelling below it.
		{"pub home/attic/temprature | sub home/attic/temperature | sub home/# | sub #", "home/attic/temprature", "a likely typo", "home/attic/temperature"},
		{"pub flat2/bell/state | sub flat/bell/state | sub #", "flat2/bell/state", "a number", "flat/bell/state"},
		// A word that is nowhere else is a slip even beside a spelling that has its partner.
		{"pub factory/hall/temp; sub factory/+/temp | sub fatory/#", "fatory/#", "a likely typo", "factory/#"},
		{"pub hermes/tts/say; sub hermes/tts/say | sub jermes/tts/say", "jermes/tts/say", "a likely typo", "hermes/tts/say"},
		// Where an empty level is the convention, the slip is to leave it out.
		{"pub /site/door; pub /site/lamp; pub /site/fan | sub site/+", "site/+", "a leading slash", "/site/+"},
		{"pub te/device/main///m/cpu | sub te/device/main//m/cpu", "te/device/main//m/cpu", "a double slash", "te/device/main///m/cpu"},
		// The spelling that has a partner is the right one.
		{"pub Home/door; sub Home/door | pub home/door", "home/door", "letter case", "Home/door"},
		{"pub home/front-door/lock | pub home/front_door/lock", "home/front_door/lock", "what parts the words", "home/front-door/lock"},
		{"pub plant/alarm; sub plant/alarm | allow plant/alarrm", "plant/alarrm", "a likely typo", "plant/alarm"},
	} {
		found := lintUses(t, c.project, "near-miss")
		if len(found) != 1 {
			t.Errorf("%s gives %d findings", c.project, len(found))
			continue
		}
		f := found[0]
		if model.ShowUnknowns(f.Subject.Text) != c.wrong || !strings.HasSuffix(f.Message, "differ by "+c.cause) || !strings.Contains(f.Fix, `"`+c.fix+`"`) {
			t.Errorf("%s gives: %s; %s", c.project, f.Message, f.Fix)
		}
	}
}

func TestWhatIsMeantIsNoNearMiss(t *testing.T) {
	projects := []string{
		"pub home/door | sub garden/pump",
		"pub hub/bridge/config/log_level | sub hub/bridge/config",
		"pub $prefix/hall/door | sub hall/door",
		"pub te/device/main///m/cpu; pub te/device/main// | sub te/+/+/+/+; sub te/+/+",
		"pub a/b///m; pub a/c///m; pub a/d///e | sub a/+/m",
		"pub plant/picking/count | sub plant/packing/count",
		"pub home/lamp/set | sub home/lamp",
		"pub home/lamp | sub home/lamp/set",
		"pub home/lamp | sub home/lamp/state",
		"pub home/lamp | sub home/lamp/+",
		"pub home/lamp/state; sub home/lamp",
		"pub home/lamp/power | sub home/lamp/set/power",
		"pub z2m/lamp/set | sub z2m/+",
		"pub home/lamp; sub home/lamp2",
		"pub home/lamp | sub home/lamp2",
		"pub home/lamp_2/power | sub home/lamp/power",
		"pub home/hall/lamp/status | sub home/hall/status",
		"pub flat/bell | sub flat2/bell | sub flat3/bell",
		"pub cmnd/plug/power | pub cmnd/plug/POWER",
		"pub cmnd/plug/POWER | sub stat/plug/POWER",
		"pub Home/door; sub Home/door | pub home/door; sub home/door",
		"pub sensors/temp; sub sensors/temp | sub sensor/temp",
		"pub home/light | pub home/lights",
		"pub home/hall/light | sub +/+/lights",
		"pub home/$subtopic | sub home/+/state",
		"pub $base/door/state | sub site/home/door/state",
		"pub $base/door | sub /home/door",
		"pub fw/1.10 | sub fw/11.0",
		`pub \$aws/things/a/shadow/update | sub \$aws/things/+/shadow/update/delta`,
		"allow home/Door; allow home/door",
	}
	const siblings = `room1 room2, set get, line-a line-b, relay1 relay10, tempc tempf, temp tempc, accelx accely, xaccel yaccel,
		light night, left lift, state stats, stat state, mode model, time timer, lock unlock, reset preset, heating heading, rx tx,
		datarx datatx, tempset tempget, activated deactivated, import export, voltageA voltageB, min max, in out, pm25 pm10,
		28ffabcd 28ffabdc, north south, bedroom bathroom, state status, open opened, L1 L2, spannungu spannungv, rolladenl rolladenr, kw kwh, ping pong, req res`
	for pair := range strings.SplitSeq(siblings, ",") {
		names := strings.Fields(pair)
		projects = append(projects, fmt.Sprintf("pub home/%s/value | sub home/%s/value", names[0], names[1]))
	}
	for _, project := range projects {
		for _, f := range lintUses(t, project, "near-miss") {
			t.Errorf("%s gives: %s", project, f.Message)
		}
	}
}

func TestATemplatesBlankIsNoWhitespace(t *testing.T) {
	for project, want := range map[string]int{"pub  ** Your device id ** /state": 0, "pub hall lamp /state": 1} {
		if got := len(lintUses(t, project, "whitespace")); got != want {
			t.Errorf("%s gives %d findings, want %d", project, got, want)
		}
	}
}

func TestAConventionOfEmptyLevelsIsNoSlip(t *testing.T) {
	for project, want := range map[string]int{
		"pub /devices/a/controls/x | sub /devices/+/controls/+; sub /rpc/v1":                  0,
		"pub te/device/main///m/; pub devices/pump/messages/events/; sub OpenZWave/1/status/": 0,
		"pub /devices/relay/controls/K1/on; pub /devices/relay":                               1,
		"pub te/device/main///m/cpu; pub te/device/main///e/boot | sub te/+/+///cmd/+":        0,
		"pub /dev/a; pub /dev/b; sub /dev/c | pub x/1; pub x/2; pub x/3; pub x/4; pub /x/5":   1,
		"pub /dev/a; pub /dev/b; sub /dev/c; pub x/y/":                                        1,
		"pub /a; pub /b; sub /c; pub $p/d; pub $p/e; pub $p/f":                                0,
		"pub a/; pub b/; sub c/; pub $p/d; pub $p/e; pub $p/f":                                3,
		"pub /a | sub /b":          1,
		"pub /a; pub b/; sub c//d": 3,
	} {
		if got := len(lintUses(t, project, "empty-level")); got != want {
			t.Errorf("%s gives %d findings, want %d", project, got, want)
		}
	}
}
