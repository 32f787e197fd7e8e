package shell

import (
	"slices"
	"strings"
)

// otherCall sorts the arguments of mqttx, and of the mqtt that HiveMQ and MQTT.js each have.
// It returns nil for a command that neither publishes nor subscribes.
func otherCall(program string, args []field) *call {
	if len(args) == 0 {
		return nil
	}
	var c *call
	switch args[0].text {
	case "pub", "publish":
		c = newCall("pub")
	case "sub", "subscribe":
		c = newCall("sub")
	default:
		return nil
	}
	c.other = true
	for i := 1; i < len(args); i++ {
		name, attached, isAttached := strings.Cut(args[i].text, "=")
		flag := otherFlag(name)
		switch {
		case flag == "":
			c.uncertain = c.uncertain || isOneUnknown(name)
			// MQTT.js takes the topic without a flag too. Further on, such a word may be the value of a flag.
			if args[i].spread || i == 1 && program == "mqtt" && !strings.HasPrefix(name, "-") && !isOneUnknown(name) {
				c.positional = append(c.positional, args[i])
			}
		case isAttached:
			c.flags[flag] = append(c.flags[flag], args[i].suffix(attached))
		case flag == "retain":
			c.flags[flag] = append(c.flags[flag], args[i])
		case i+1 == len(args):
			c.dangling = flag
		default:
			i++
			c.flags[flag] = append(c.flags[flag], args[i])
			// The -t of mqttx sub takes every word up to the next flag.
			for program == "mqttx" && c.command == "sub" && flag == "topic" && i+1 < len(args) && isTopicWord(args[i+1].text) {
				i++
				c.flags[flag] = append(c.flags[flag], args[i])
			}
		}
	}
	return c
}

// awsCall sorts the arguments of aws iot-data publish. It returns nil for any other command of aws.
func awsCall(args []field) *call {
	at := slices.IndexFunc(args[:min(len(args), mostOptions)], func(f field) bool { return f.text == "iot-data" })
	if at < 0 {
		return nil
	}
	return otherCall("aws", args[at+1:])
}

func isTopicWord(text string) bool { return !strings.HasPrefix(text, "-") && !isOneUnknown(text) }

// otherFlag returns mq's name for a flag of the other clients, or "" if it does not matter here.
func otherFlag(name string) string {
	switch name {
	case "-t", "--topic":
		return "topic"
	case "-q", "--qos":
		return "qos"
	case "-r", "--retain":
		return "retain"
	case "-m", "--message":
		return "message"
	case "-Wt", "--will-topic", "--willTopic":
		return "will-topic"
	}
	return ""
}
