-- SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
--
-- A Wireshark dissector for Soft-MU's extended wire, which Documentation/internals.rst specifies.
--
--   tshark -X lua_script:soft-mu.lua -r capture

local mu = Proto("softmu", "Soft-MU extended wire")
mu.prefs.port = Pref.uint("UDP port", 855, "The module option extended_port")

local HEADER, MIN_FRAME, MIN_FRAGMENT, HELLO, RAIL = 16, 40, 16, 240, 24
local ACKNOWLEDGE = 17
local FIRST_RESPONSE, LAST_RESPONSE = 13, 18
local XRC = 0xa0

-- Each opcode's name, and the extension headers that follow its BTH.
local OPCODES = {
	[0] = { "SEND first" }, { "SEND middle" }, { "SEND last" },
	{ "SEND last with immediate", "imm" }, { "SEND only" },
	{ "SEND only with immediate", "imm" },
	{ "WRITE first", "reth" }, { "WRITE middle" }, { "WRITE last" },
	{ "WRITE last with immediate", "imm" }, { "WRITE only", "reth" },
	{ "WRITE only with immediate", "reth", "imm" },
	{ "READ request", "reth" }, { "READ response first", "aeth" },
	{ "READ response middle" }, { "READ response last", "aeth" },
	{ "READ response only", "aeth" }, { "Acknowledge", "aeth" },
	{ "Atomic acknowledge", "aeth", "original" },
	{ "Compare and swap", "atomic" }, { "Fetch and add", "atomic" },
	[22] = { "SEND last with invalidate", "ieth" },
	[23] = { "SEND only with invalidate", "ieth" },
	[28] = { "Flush", "feth", "reth" },
	[29] = { "Atomic write", "reth", "word" },
}
-- XRC has RC's opcodes, and each of its requests names an SRQ first.
for opcode = 0, 31 do
	local entry = OPCODES[opcode]

	if entry then
		local xrc = { "XRC " .. entry[1] }

		if opcode < FIRST_RESPONSE or opcode > LAST_RESPONSE then
			xrc[2] = "xrceth"
		end
		for i = 2, #entry do
			xrc[#xrc + 1] = entry[i]
		end
		OPCODES[XRC + opcode] = xrc
	end
end
local opcode_names = {}
for opcode, entry in pairs(OPCODES) do
	opcode_names[opcode] = entry[1]
end

local f = {}
local function field(kind, name, title, ...)
	f[name] = ProtoField[kind]("softmu." .. name, title, ...)
end

field("uint8", "version", "Version")
field("uint8", "kind", "Kind", base.DEC, { "Hello", "Packet" })
field("bool", "echo", "Echo", 8, nil, 1)
field("bool", "has_acked", "Acknowledges", 8, nil, 2)
field("bool", "duplicate", "A duplicate came", 8, nil, 4)
field("bool", "ready", "A receive is posted", 8, nil, 8)
field("uint8", "path_mtu", "Path MTU", base.DEC, { "256", "512", "1024", "2048", "4096" })
field("uint24", "acked", "Acknowledged PSN")
field("uint64", "token", "Receiver's token", base.HEX)

field("uint64", "own_token", "Sender's token", base.HEX)
field("uint64", "nonce", "Nonce", base.HEX)
field("uint64", "stamp", "Stamp", base.HEX)
field("uint16", "size", "Size of the probe")
field("uint8", "packet_version", "Version of the packets")
field("uint32", "generation", "Generation of the rails")
field("ipv6", "rail.ipv6", "IPv6 address")
field("ipv4", "rail.ipv4", "IPv4 address")
field("uint8", "rail.ipv6_prefix", "IPv6 prefix")
field("uint8", "rail.ipv4_prefix", "IPv4 prefix")
field("uint16", "rail.mtu", "MTU")

field("uint32", "source_qpn", "Source QP")
field("uint16", "marks", "KiB received with CE")
field("uint16", "payload_length", "Payload length")
field("uint16", "offset", "Offset in the packet")
field("bool", "more", "The packet continues", 8, nil, 2)

field("uint8", "opcode", "Opcode", base.DEC, opcode_names)
field("bool", "solicited", "Solicited", 8, nil, 0x80)
field("uint16", "pkey", "P_Key", base.HEX)
field("uint24", "qpn", "Destination QP")
field("bool", "ack_request", "AckReq", 8, nil, 0x80)
field("uint24", "psn", "PSN")
field("uint24", "srqn", "XRC SRQ")
field("uint8", "flush", "Level and type of the flush", base.HEX)
field("uint64", "address", "Address", base.HEX)
field("uint32", "rkey", "Remote key", base.HEX)
field("uint32", "length", "Length")
field("uint64", "swap_add", "Swap or add")
field("uint64", "compare", "Compare")
field("uint8", "syndrome", "Syndrome", base.HEX)
field("uint24", "msn", "MSN")
field("uint64", "original", "Original value")
field("uint32", "immediate", "Immediate data", base.HEX)
field("uint32", "invalidate", "Key to invalidate", base.HEX)
field("bytes", "word", "Word")
field("uint16", "sack.first", "First SACKed PSN, from the expected one")
field("uint16", "sack.count", "SACKed PSNs")
field("bytes", "payload", "Payload")
mu.fields = f

local malformed = ProtoExpert.new("softmu.malformed", "Malformed frame",
				  expert.group.MALFORMED, expert.severity.ERROR)
mu.experts = { malformed }

-- Fields and their sizes, in order. A size of 0 shares the next field's byte; false skips bytes.
local LAYOUTS = {
	header = { "version", 1, "kind", 1, "echo", 0, "has_acked", 0, "duplicate", 0, "ready", 1,
		   "path_mtu", 1, false, 1, "acked", 3, "token", 8 },
	hello = { "own_token", 8, "nonce", 8, "stamp", 8, "size", 2, "packet_version", 1,
		  false, 1, "generation", 4 },
	rail = { "rail.ipv6", 16, "rail.ipv4", 4, "rail.ipv6_prefix", 1, "rail.ipv4_prefix", 1,
		 "rail.mtu", 2 },
	packets = { "source_qpn", 4, "marks", 2, false, 2 },
	fragment = { "payload_length", 2, false, 1, "more", 1 },
	bth = { "opcode", 1, "solicited", 1, "pkey", 2, false, 1, "qpn", 3, "ack_request", 1,
		"psn", 3 },
	xrceth = { false, 1, "srqn", 3 },
	feth = { false, 3, "flush", 1 },
	reth = { "address", 8, "rkey", 4, "length", 4 },
	atomic = { "address", 8, "rkey", 4, "swap_add", 8, "compare", 8 },
	aeth = { "syndrome", 1, "msn", 3 },
	original = { "original", 8 },
	imm = { "immediate", 4 },
	ieth = { "invalidate", 4 },
	word = { "word", 8 },
	sack = { "sack.first", 2, "sack.count", 2 },
}

-- Adds the fields of the named layout to the tree. Returns the offset that follows them.
local function add(tree, frame, at, name)
	local layout = LAYOUTS[name]

	for i = 1, #layout, 2 do
		if layout[i] then
			tree:add(f[layout[i]], frame(at, math.max(layout[i + 1], 1)))
		end
		at = at + layout[i + 1]
	end
	return at
end

-- dissect_hello() and dissect_packets() return a summary, or nil if the frame is malformed.
local function dissect_hello(tree, frame)
	if frame:len() < HELLO then
		return nil
	end
	for at = add(tree, frame, HEADER, "hello"), HELLO - RAIL, RAIL do
		if frame:raw(at, RAIL):find("[^%z]") then
			add(tree:add(frame(at, RAIL), "Rail"), frame, at, "rail")
		end
	end
	return frame(2, 1):bitfield(7) == 1 and "Echo" or "Probe"
end

local function align(offset)
	return offset + -offset % 8
end

-- Returns a summary and the offset of the next fragment, or nil.
local function dissect_fragment(root, frame, start)
	local length, offset = frame(start, 2):uint(), frame(start + 2, 2):uint()
	local opcode = frame(start + 4, 1):uint()
	local entry = OPCODES[opcode]
	local tree = root:add(frame(start, MIN_FRAGMENT), "Fragment")
	local at = add(tree, frame, start, "fragment")

	tree:add(f.offset, frame(start + 2, 2), offset - offset % 8)
	at = add(tree, frame, at, "bth")
	if not entry then
		return nil
	end
	for i = 2, #entry do
		at = add(tree, frame, at, entry[i])
	end

	at = align(at)
	if at + length > frame:len() then
		return nil
	elseif opcode % XRC == ACKNOWLEDGE then
		for block = at, at + length - 4, 4 do
			add(tree, frame, block, "sack")
		end
	elseif length > 0 then
		tree:add(f.payload, frame(at, length))
	end
	return entry[1] .. " PSN " .. frame(start + 13, 3):uint(), align(at + length)
end

local function dissect_packets(tree, frame)
	local at, summaries = add(tree, frame, HEADER, "packets"), {}

	while at + MIN_FRAGMENT <= frame:len() and frame(at + 3, 1):bitfield(7) == 1 do
		summaries[#summaries + 1], at = dissect_fragment(tree, frame, at)
		if not at then
			return nil
		end
	end
	return table.concat(summaries, ", ")
end

local function dissect_frame(root, frame)
	local tree = root:add(mu, frame())
	local summary

	if frame:len() >= MIN_FRAME then
		-- The key is the version and the kind.
		local dissect = ({ [0x0101] = dissect_hello, [0x0202] = dissect_packets })[frame(0, 2):uint()]

		add(tree, frame, 0, "header")
		summary = dissect and dissect(tree, frame)
	end
	if not summary then
		tree:add_proto_expert_info(malformed)
	end
	return summary or "Malformed"
end

-- A capture taken above GSO or GRO has a whole GSO batch in one datagram. All its frames carry the
-- same token, so the distance to the token's next occurrence is the frame size.
local function frame_size(data)
	local from = MIN_FRAME + 8

	if data:len() <= from or data(1, 1):uint() ~= 2 then
		return data:len()
	end
	local found = data:raw(from):find(data:raw(8, 8), 1, true)
	return found and from + found - 9 or data:len()
end

function mu.dissector(data, info, root)
	local size, summaries = math.max(frame_size(data), 1), {}

	for at = 0, data:len() - 1, size do
		local frame = data(at, math.min(size, data:len() - at)):tvb()

		summaries[#summaries + 1] = dissect_frame(root, frame)
	end
	info.cols.protocol = "Soft-MU"
	info.cols.info = table.concat(summaries, ", ")
end

local ports, port = DissectorTable.get("udp.port"), mu.prefs.port
ports:add(port, mu)

function mu.prefs_changed()
	ports:remove(port, mu)
	port = mu.prefs.port
	ports:add(port, mu)
end
