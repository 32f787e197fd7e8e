package wire

import "fmt"

// A Code is an MQTT 5 reason code.
type Code byte

// The reason codes that mq sends or acts on.
const (
	Success                  Code = 0x00
	DisconnectWithWill       Code = 0x04
	NoMatchingSubscribers    Code = 0x10
	NoSubscriptionExisted    Code = 0x11
	UnspecifiedError         Code = 0x80
	MalformedPacket          Code = 0x81
	ProtocolError            Code = 0x82
	ImplementationError      Code = 0x83
	UnsupportedVersion       Code = 0x84
	ClientIDNotValid         Code = 0x85
	BadUsernameOrPassword    Code = 0x86
	NotAuthorized            Code = 0x87
	ServerUnavailable        Code = 0x88
	ServerBusy               Code = 0x89
	ServerShuttingDown       Code = 0x8B
	BadAuthenticationMethod  Code = 0x8C
	KeepAliveTimeout         Code = 0x8D
	SessionTakenOver         Code = 0x8E
	TopicFilterInvalid       Code = 0x8F
	TopicNameInvalid         Code = 0x90
	PacketIDNotFound         Code = 0x92
	ReceiveMaximumExceeded   Code = 0x93
	TopicAliasInvalid        Code = 0x94
	PacketTooLarge           Code = 0x95
	QuotaExceeded            Code = 0x97
	AdministrativeAction     Code = 0x98
	RetainNotSupported       Code = 0x9A
	QoSNotSupported          Code = 0x9B
	UseAnotherServer         Code = 0x9C
	ServerMoved              Code = 0x9D
	SharedNotSupported       Code = 0x9E
	ConnectionRateExceeded   Code = 0x9F
	MaximumConnectTime       Code = 0xA0
	SubscriptionIDsForbidden Code = 0xA1
	WildcardsNotSupported    Code = 0xA2
)

var failureWords = [...]string{
	"unspecified error", "malformed packet", "protocol error", "implementation specific error",
	"unsupported protocol version", "client identifier not valid", "bad user name or password", "not authorized",
	"server unavailable", "server busy", "banned", "server shutting down",
	"bad authentication method", "keep alive timeout", "session taken over", "topic filter invalid",
	"topic name invalid", "packet identifier in use", "packet identifier not found", "receive maximum exceeded",
	"topic alias invalid", "packet too large", "message rate too high", "quota exceeded",
	"administrative action", "payload format invalid", "retain not supported", "QoS not supported",
	"use another server", "server moved", "shared subscriptions not supported", "connection rate exceeded",
	"maximum connect time", "subscription identifiers not supported", "wildcard subscriptions not supported",
}

// Failed reports whether the code is a refusal.
func (c Code) Failed() bool { return c >= UnspecifiedError }

// Words returns the specification's name for the code.
func (c Code) Words() string {
	switch {
	case c == Success:
		return "success"
	case c == DisconnectWithWill:
		return "disconnect with will message"
	case c == NoMatchingSubscribers:
		return "no matching subscribers"
	case c == NoSubscriptionExisted:
		return "no subscription existed"
	case c.Failed() && int(c-UnspecifiedError) < len(failureWords):
		return failureWords[c-UnspecifiedError]
	}
	return "unknown reason"
}

func (c Code) String() string { return fmt.Sprintf("%s (0x%02X)", c.Words(), byte(c)) }

// connectReturnCodes holds the meaning of each MQTT 3 CONNACK return code.
var connectReturnCodes = [...]Code{
	Success, UnsupportedVersion, ClientIDNotValid, ServerUnavailable, BadUsernameOrPassword, NotAuthorized,
}

// ReturnCode gives the nearest MQTT 3 CONNACK return code.
func (c Code) ReturnCode() byte {
	for returnCode, meaning := range connectReturnCodes {
		if meaning == c {
			return byte(returnCode)
		}
	}
	return ServerUnavailable.ReturnCode()
}

// ConnackCode gives the meaning of the code in a CONNACK of any version.
func ConnackCode(b byte) Code {
	if int(b) < len(connectReturnCodes) {
		return connectReturnCodes[b]
	}
	return max(Code(b), UnspecifiedError)
}

// EndedByOperator begins the Reason String that mq's broker gives with AdministrativeAction. mq work looks for it.
const EndedByOperator = "an operator has ended"
