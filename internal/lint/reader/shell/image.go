package shell

import (
	"slices"
	"strings"
)

// This file knows the container images in which pub and sub are a client's commands.

// An Image is the name of such an image, without its registry and its tag. It is "" for any other.
type Image string

const (
	hiveMQImage    Image = "hivemq/mqtt-cli"     // its entry point is mqtt
	mosquittoImage Image = "efrecon/mqtt-client" // pub and sub are links to mosquitto's clients
	mqttxImage     Image = "emqx/mqttx-cli"      // it wants mqttx before them, which people leave out
)

var images = []Image{hiveMQImage, mosquittoImage, mqttxImage}

// ImageNamed returns the image that a reference, or a flag such as --image=REFERENCE, names.
func ImageNamed(reference string) Image {
	for _, image := range images {
		before, after, found := strings.Cut(reference, string(image))
		startsName := before == "" || strings.HasSuffix(before, "/") || strings.HasSuffix(before, "=") || isOneUnknown(before)
		if found && startsName && (after == "" || after[0] == ':' || after[0] == '@') {
			return image
		}
	}
	return ""
}

// IndexImage returns the offset at which a text names one of the images, or -1.
func IndexImage(text string) int {
	for _, image := range images {
		if at := strings.Index(text, string(image)); at >= 0 {
			return at
		}
	}
	return -1
}

// imageAmong returns the first image that some words name.
func imageAmong(words []field) Image {
	for _, word := range words {
		if image := ImageNamed(word.text); image != "" {
			return image
		}
	}
	return ""
}

func isPubOrSub(word string) bool {
	return word == "pub" || word == "sub" || word == "publish" || word == "subscribe"
}

// imageCall sorts the words from an index on, which run in an image. It returns nil if they are no call.
func (s *script) imageCall(image Image, args []field, at int) *call {
	// The topics of mqttx bench are patterns.
	if at > 0 && args[at-1].text == "bench" {
		return nil
	}
	switch image {
	case mosquittoImage:
		return s.linkCall(args[at].text, args[at+1:])
	case mqttxImage:
		return otherCall("mqttx", args[at:])
	case hiveMQImage:
		return otherCall("mqtt", args[at:])
	}
	return nil
}

// entrypointCall sorts the words after the image at an index, if docker's --entrypoint names one of its links.
func (s *script) entrypointCall(args []field, at int) *call {
	options := args[max(at-mostOptions, 0):at]
	for i, option := range slices.Backward(options) {
		program, isJoined := strings.CutPrefix(option.text, "--entrypoint=")
		if isJoined || i > 0 && options[i-1].text == "--entrypoint" {
			return s.linkCall(program, args[at+1:])
		}
	}
	return nil
}

func (s *script) linkCall(program string, args []field) *call {
	command := programOf(program)
	if command != "pub" && command != "sub" {
		return nil
	}
	return s.mosquittoCall(command, args)
}
