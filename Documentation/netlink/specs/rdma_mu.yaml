# SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR Linux-OpenIB
#
# <rdma/mu-netlink.h> gives the same names and numbers to C. Change both files together:
# "make lint" compares them.

name: rdma_mu
protocol: genetlink-legacy
version: 1
uapi-header: rdma/mu-netlink.h
c-family-name: mu-genl-name
c-version-name: mu-genl-version

doc: |
  Reads and changes the settings of Soft-MU devices, reports their statistics, rails, errors
  and QPs, and injects faults. The RDMA core's own netlink interface creates and removes devices.

  A request names its device. A dump may omit the name, and then covers every device that the
  caller's network namespace sees. A refusal carries an extended ACK that says why. There are no
  notifications.

definitions:
  -
    name: max-timeout
    type: const
    value: 31
    doc: The largest min-timeout.
  -
    name: any-cpu
    type: const
    value: 0xffffffff
    doc: The cpu of an engine thread that is not bound.
  -
    name: max-rails
    type: const
    value: 8
    doc: The most rails that a device can have.
  -
    name: max-rules
    type: const
    value: 4
    doc: The most rules that a device can have.
  -
    name: any-size
    type: const
    value: 0xffffffff
    doc: The size of the last rule.
  -
    name: chance-certain
    type: const
    value: 1000000
    doc: The probability of a fault that is always injected.
  -
    name: max-delay-us
    type: const
    value: 10000000
    doc: The longest injected delay.
  -
    name: max-flap-ms
    type: const
    value: 3600000
    doc: The longest injected flap.
  -
    name: progress-mode
    type: enum
    name-prefix: mu-progress-
    enum-name: mu-progress-mode
    entries:
      - name: manual
        doc: A process rings the doorbell after it posts.
      - name: auto
        doc: The engine thread polls the send queues of busy QPs.
      - name: adaptive
        doc: A process's own threads poll and copy on idle CPUs, where that is faster.
  -
    name: policy
    type: enum
    name-prefix: mu-policy-
    enum-name: mu-policy
    entries:
      - name: fixed
        doc: Use the first path that is up.
      - name: round-robin
        doc: Send whole requests on the paths in turn.
      - name: striping
        doc: Send each GSO batch on the path that would deliver it first.
      - name: quickest
        doc: Use the path with the lowest RTT, or another while that one is full.
  -
    name: rail-state
    type: enum
    name-prefix: mu-rail-
    enum-name: mu-rail-state
    entries:
      - name: down
        doc: The netdev is down, or the path has gone down.
      - name: up
        doc: The netdev or the path is up.
      - name: unanswered
        doc: The path has never been up.
  -
    name: qp-path
    type: enum
    name-prefix: mu-qp-path-
    enum-name: mu-qp-path
    entries:
      - name: none
        doc: The QP has no data path yet.
      - name: local
        doc: The engine copies within the host.
      - name: mailbox
        doc: Short SENDs pass through a mailbox.
      - name: standard
        doc: The QP uses RoCEv2.
      - name: extended
        doc: The QP uses the extended wire.

attribute-sets:
  -
    name: device
    name-prefix: mu-attr-
    enum-name: mu-genl-attr
    attributes:
      - name: name
        type: string
        checks: { max-len: 63 }
        doc: The name of the RDMA device.
      - name: netdev
        type: string
        checks: { max-len: 127 }
        doc: |
          In a reply, the device's netdev, which is absent if it is in another network
          namespace. In a request, the rail to add or remove.
      - name: port-up
        type: u8
        doc: 1 if the port is active.
      - name: mtu
        type: u32
        doc: The port's active MTU, in bytes.
      - name: qps
        type: u32
        doc: The number of QPs on the device.
      - name: local
        type: u8
        checks: { max: 1 }
        doc: 1 to use the local data path within a host.
      - name: counter
        type: nest
        nested-attributes: counter
        multi-attr: true
        doc: One of the port's statistics.
      - name: mailbox
        type: u8
        checks: { max: 1 }
        doc: 1 to open mailboxes.
      - name: progress
        type: u8
        enum: progress-mode
        doc: Which threads, if any, run send queues.
      - name: cpu
        type: u32
        doc: The CPU to which the engine thread is bound, or any-cpu.
      - name: extended
        type: u8
        checks: { max: 1 }
        doc: 1 to use the extended wire.
      - name: rule
        type: nest
        nested-attributes: rule
        multi-attr: true
        doc: |
          One rule of the path scheduler. Rules come in order of rising size, and the last has
          any-size. A request that has rules replaces all of the device's.
      - name: rail
        type: nest
        nested-attributes: rail
        multi-attr: true
        doc: A rail, or a path over a rail to a peer.
      - name: error
        type: nest
        nested-attributes: error
        doc: An entry of the error log.
      - name: qp
        type: nest
        nested-attributes: qp
        doc: The state and totals of a QP.
      - name: faults
        type: nest
        nested-attributes: fault
        doc: The faults to inject. It is absent if there are none.
      - name: qpn
        type: u32
        doc: The number of the QP to fail.
      - name: flap
        type: u32
        doc: |
          The milliseconds for which the port stays down, up to max-flap-ms. It is absent from a
          reply if there is no flap.
      - name: owner
        type: nest
        nested-attributes: owner
        doc: The process that created the QP. It is absent for the kernel.
      - name: min-timeout
        type: u8
        checks: { max: 31 }
        doc: The floor under the ACK timeout on the wire, encoded as a QP's timeout is.
      - name: dmabuf
        type: u8
        checks: { max: 1 }
        doc: 1 if a dma-buf may be registered.
  -
    name: counter
    name-prefix: mu-counter-attr-
    enum-name: mu-genl-counter-attr
    attributes:
      - name: pad
        type: pad
        doc: Padding that aligns a u64.
      - name: name
        type: string
        doc: The statistic's name, as "rdma statistic" shows it.
      - name: value
        type: u64
        doc: The count since the device was created.
  -
    name: rule
    name-prefix: mu-rule-attr-
    enum-name: mu-genl-rule-attr
    attributes:
      - name: size
        type: u32
        doc: The longest request to which the rule applies, in bytes.
      - name: policy
        type: u8
        enum: policy
        doc: How the scheduler chooses a path for such a request.
  -
    name: rail
    name-prefix: mu-rail-attr-
    enum-name: mu-genl-rail-attr
    doc: A rail has only netdev and state. A path to a peer has the other attributes too.
    attributes:
      - name: pad
        type: pad
        doc: Padding that aligns a u64.
      - name: netdev
        type: string
        doc: The rail's netdev. It is absent if it is in another network namespace.
      - name: state
        type: u8
        enum: rail-state
        doc: The state of the rail or path.
      - name: peer
        type: binary
        display-hint: ipv6
        doc: The peer's GID.
      - name: local
        type: binary
        display-hint: ipv6
        doc: The path's local address, in the 16 bytes of a GID.
      - name: remote
        type: binary
        display-hint: ipv6
        doc: The path's remote address, in the 16 bytes of a GID.
      - name: round-trip
        type: u64
        doc: The path's smoothed RTT, in nanoseconds.
      - name: sent-bytes
        type: u64
        doc: The bytes sent on the path.
      - name: received-bytes
        type: u64
        doc: The bytes received on the path.
      - name: sent-packets
        type: u64
        doc: The packets sent on the path.
      - name: lost-packets
        type: u64
        doc: The packets that were sent on the path and lost.
  -
    name: owner
    name-prefix: mu-owner-attr-
    enum-name: mu-genl-owner-attr
    attributes:
      - name: pid
        type: u32
        doc: The process's ID. It is absent if the process is outside the caller's PID namespace.
      - name: uid
        type: u32
        doc: The process's user.
      - name: command
        type: string
        doc: The process's name.
  -
    name: error
    name-prefix: mu-error-attr-
    enum-name: mu-genl-error-attr
    attributes:
      - name: pad
        type: pad
        doc: Padding that aligns a u64.
      - name: time
        type: u64
        doc: When the error last occurred, in nanoseconds of CLOCK_REALTIME.
      - name: times
        type: u64
        doc: How often the error occurred.
      - name: qpn
        type: u32
        doc: The QP's number. It is absent for a packet that reached no QP.
      - name: reason
        type: string
        doc: The reason's name, from <rdma/mu-reasons.h>, which is also that of its statistic.
      - name: status
        type: u8
        doc: The CQE's enum ibv_wc_status. It is absent if no CQE reported the error.
      - name: text
        type: string
        doc: A message for people, whose wording may change.
      - name: wr-id
        type: u64
        doc: |
          The request's wr_id. It is absent until the process has polled the completion, and
          for a kernel consumer, whose wr_id is an address.
  -
    name: qp
    name-prefix: mu-qp-attr-
    enum-name: mu-genl-qp-attr
    attributes:
      - name: pad
        type: pad
        doc: Padding that aligns a u64.
      - name: qpn
        type: u32
        doc: The QP's number.
      - name: type
        type: u8
        doc: The QP's enum ibv_qp_type, or 1 for the GSI QP.
      - name: state
        type: u8
        doc: The QP's enum ibv_qp_state.
      - name: path
        type: u8
        enum: qp-path
        doc: The QP's data path. For a UD QP it is that of the latest datagram.
      - name: sent-requests
        type: u64
        doc: The QP's own requests, since it was created.
      - name: sent-bytes
        type: u64
        doc: The bytes of the QP's own requests.
      - name: served-requests
        type: u64
        doc: The requests of which the QP was the target, since it was created.
      - name: served-bytes
        type: u64
        doc: The bytes of the requests of which the QP was the target.
  -
    name: fault
    name-prefix: mu-fault-attr-
    enum-name: mu-genl-fault-attr
    doc: An absent attribute means 0. Probabilities are out of chance-certain.
    attributes:
      - name: seed
        type: u32
        doc: The seed of the QPs' pseudo-random sequences.
      - name: drop
        type: u32
        doc: The probability that a packet or chunk which arrives at a QP is lost.
      - name: rnr
        type: u32
        doc: The probability that a message finds no receive.
      - name: error
        type: u32
        doc: The probability that a request fails the QP at which it arrives.
      - name: delay
        type: u32
        doc: The microseconds for which a posted request waits, up to max-delay-us.
      - name: qpn
        type: u32
        doc: The only QP that is affected, or 0 for all.

operations:
  name-prefix: mu-cmd-
  enum-name: mu-genl-command
  list:
    -
      name: device-get
      doc: Gets a device's state, settings and injected faults.
      attribute-set: device
      do: &device-get
        request: &by-name
          attributes: [ name ]
        reply:
          attributes: [ name, netdev, port-up, mtu, qps, local, mailbox, progress, cpu, extended,
                        min-timeout, dmabuf, rule, flap, faults ]
      dump: *device-get
    -
      name: device-set
      doc: Changes all of the given settings, or on an error none of them.
      attribute-set: device
      flags: [ admin-perm ]
      do:
        request:
          attributes: [ name, local, mailbox, progress, cpu, extended, rule, min-timeout,
                        dmabuf ]
    -
      name: stats-get
      doc: Gets all of the port's statistics.
      attribute-set: device
      do:
        request: *by-name
        reply:
          attributes: [ name, counter ]
    -
      name: rail-add
      doc: Adds a netdev to the device's rails. The caller must be in the device's namespace.
      attribute-set: device
      flags: [ admin-perm ]
      do: &rail-change
        request:
          attributes: [ name, netdev ]
    -
      name: rail-del
      doc: Removes one of the device's rails. The caller must be in the device's namespace.
      attribute-set: device
      flags: [ admin-perm ]
      do: *rail-change
    -
      name: rail-get
      doc: Dumps a message with a device's rails, and then one with the paths to each peer.
      attribute-set: device
      dump:
        request: *by-name
        reply:
          attributes: [ name, rail ]
    -
      name: error-get
      doc: |
        Dumps the error log, one entry in each message and in no order. A caller without
        CAP_NET_ADMIN sees only the errors of the QPs that qp-get would show.
      attribute-set: device
      dump:
        request: *by-name
        reply:
          attributes: [ name, error, owner ]
    -
      name: qp-get
      doc: |
        Dumps the QPs, one in each message and in no order. A caller without CAP_NET_ADMIN sees
        only the QPs that its user created, in dumpable processes of its own PID namespace.
      attribute-set: device
      dump:
        request: *by-name
        reply:
          attributes: [ name, qp, owner ]
    -
      name: fault-set
      doc: Replaces all injected faults. A request without faults ends them.
      attribute-set: device
      flags: [ admin-perm ]
      do:
        request:
          attributes: [ name, faults ]
    -
      name: qp-fail
      doc: Moves a QP to the error state, as an injected fault.
      attribute-set: device
      flags: [ admin-perm ]
      do:
        request:
          attributes: [ name, qpn ]
    -
      name: port-flap
      doc: Takes the port down for a time, as an injected fault. A flap of 0 ends the current one.
      attribute-set: device
      flags: [ admin-perm ]
      do:
        request:
          attributes: [ name, flap ]
