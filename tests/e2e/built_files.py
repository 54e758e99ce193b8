"""Builds perf.data files by hand, apart from precip's writer, for hardware and byte orders that the tests lack."""
import struct

IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID, RAW, BRANCHES = (1 << bit for bit in range(12))
REGS_USER, STACK_USER, WEIGHT, DATA_SRC, IDENTIFIER = (1 << bit for bit in range(12, 17))
BASIC = IDENTIFIER | IP | TID | TIME | CPU | PERIOD
USER, EXACT = 2, 1 << 14
CONTEXT_USER = 2**64 - 512
TEXT = 0x400000
PID = 4100
SPE_TYPE, IBS_TYPE = 8, 11
NEOVERSE_N1 = "0x00000000410fd0c0"


class Builder:
    """Every event has the BASIC fields, and the id 100 plus its index."""

    def __init__(self, order="<", arch="x86_64", cpu_id="GenuineIntel,6,85,4", attr_size=128):
        self.order, self.attr_size = order, attr_size
        self.events, self.data = [], bytearray()
        self.features = {3: self.string("built"), 4: self.string("6.1.0"), 6: self.string(arch),
                         7: self.pack("II", 2, 2), 9: self.string(cpu_id)}

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def string(self, text):
        return self.pack("I", 64) + text.encode().ljust(64, b"\0")

    def bit_fields(self, *fields):
        """A word of (position, width, value); big-endian compilers fill it from the top."""
        return sum(value << (at if self.order == "<" else 64 - at - width) for at, width, value in fields)

    def event(self, name, kind=0, config=0, fields=0, precise=0, period=1000, pmu=None, regs=0):
        flags = self.bit_fields((5, 1, 1), (15, 2, precise), (18, 1, 1))
        attr = self.pack("IIQQQQQIIQQQQI", kind, self.attr_size, config, period, BASIC | fields, 0, flags, 0, 0, 0, 0,
                         8 if fields & BRANCHES else 0, regs, 16 if fields & STACK_USER else 0)
        self.events.append((name, attr.ljust(self.attr_size, b"\0")[:self.attr_size]))
        if pmu:
            self.features[16] = self.pack("II", 1, kind) + self.string(pmu)

    def record(self, kind, body, misc=0):
        body += bytes(-len(body) % 8)
        self.data += self.pack("IHH", kind, misc, 8 + len(body)) + body

    def side_record(self, kind, body, misc=USER, time=500, cpu=0, tid=PID):
        trailer = self.pack("IIQIIQ", PID, tid, time, cpu, 0, 100)
        self.record(kind, body + bytes(-len(body) % 8) + trailer, misc)

    def process(self, comm="worker", path="/nowhere/worker"):
        self.side_record(3, self.pack("II", PID, PID) + comm.encode() + b"\0")
        self.side_record(10, self.pack("IIQQQIIQQII", PID, PID, TEXT, 0x10000, 0, 8, 1, 77, 0, 5, 2)
                         + path.encode() + b"\0")

    def sample(self, ip, time, tail=b"", event=0, misc=USER, addr=None, pid=PID):
        address = b"" if addr is None else self.pack("Q", addr)
        self.record(9, self.pack("QQIIQ", 100 + event, ip, pid, PID, time) + address + self.pack("IIQ", 1, 0, 1000)
                    + tail, misc)

    def aux(self, payload, cpu, offset=0):
        payload += bytes(-len(payload) % 8)
        self.record(71, self.pack("QQQIiII", len(payload), offset, 0, cpu, -1, cpu, 0))
        self.data += payload

    def all_features(self):
        names = b"".join(attr + self.pack("I", 1) + self.string(name) + self.pack("Q", 100 + i)
                         for i, (name, attr) in enumerate(self.events))
        return sorted({12: self.pack("II", len(self.events), self.attr_size) + names, **self.features}.items())

    def file(self):
        ids = b"".join(self.pack("Q", 100 + i) for i in range(len(self.events)))
        attrs = b"".join(attr + self.pack("QQ", 104 + 8 * i, 8) for i, (_, attr) in enumerate(self.events))
        start = 104 + len(ids) + len(attrs)
        features = self.all_features()
        table, sections = b"", b""
        for _, section in features:
            table += self.pack("QQ", start + len(self.data) + 16 * len(features) + len(sections), len(section))
            sections += section
        bits = sum(1 << bit for bit, _ in features)
        header = self.pack("13Q", 0x32454c4946524550, 104, self.attr_size + 16, 104 + len(ids), len(attrs), start,
                           len(self.data), 0, 0, *(bits >> shift & 2**64 - 1 for shift in range(0, 256, 64)))
        return header + ids + attrs + self.data + table + sections

    def pipe(self):
        head = Builder(self.order)
        for i, (_, attr) in enumerate(self.events):
            head.record(64, attr + self.pack("Q", 100 + i))
        for bit, section in self.all_features():
            head.record(80, self.pack("Q", bit) + section)
        return self.pack("QQ", 0x32454c4946524550, 16) + head.data + self.data


def every_field(order):
    """Two events, whose samples have fields of every width; one has only some exact samples."""
    built = Builder(order)
    built.event("cycles:pp", precise=2,
                fields=ADDR | CALLCHAIN | RAW | BRANCHES | REGS_USER | STACK_USER | WEIGHT | DATA_SRC, regs=0b11)
    built.event("instructions", config=1)
    built.process()
    for i in range(12):
        ip = TEXT + 0x100 * i
        flags = built.bit_fields((i % 2, 1, 1), (4, 16, 300 + i), (20, 4, i % 7))
        built.sample(ip, 2000 - i, addr=0x7000 + i, misc=USER | (EXACT if i % 3 else 0), tail=(
            built.pack("4Q", 3, CONTEXT_USER, ip, TEXT + 0x4000) + built.pack("I", 4) + b"data"
            + built.pack("4Q", 1, ip - 8, ip, flags) + built.pack("3Q", 2, 0x1122334455, i)
            + built.pack("Q16xQ", 16, 0) + built.pack("QQ", 40 + i, 0x10268100142)))
        built.sample(ip + 1, 3000 + i, event=1)
    return built


def tracepoint(printed, order="<"):
    """Samples of a tracepoint with two fields, which its format prints as `printed` says."""
    built = Builder(order)
    built.event("", kind=2, config=7, fields=RAW)
    fields = [("unsigned short common_type", 0, 2), ("int whole", 4, 4), ("int parts", 8, 4)]
    common, *own = (f"\tfield:{name};\toffset:{at};\tsize:{size};\tsigned:0;\n" for name, at, size in fields)
    text = f"name: share\nID: 7\nformat:\n{common}\n{''.join(own)}\nprint fmt: {printed}\n".encode()
    built.features[1] = (b"\x17\x08Dtracing0.6\0" + built.pack("BBI", order == ">", 8, 4096) + b"header_page\0"
                         + bytes(8) + b"header_event\0" + bytes(8) + built.pack("II", 0, 1) + b"test\0"
                         + built.pack("IQ", 1, len(text)) + text)
    built.process()
    for parts in 3, 0:
        built.sample(TEXT, 1000, built.pack("IHxxii", 12, 7, 12, parts))
    return built


def spe_operation(pc, ticks, events=2, address=None, source=None, store=False, target=None, tid=PID, latency=20):
    """The packets of one operation in user mode: a load or store if it has an address, a branch if it has a target."""
    packets = struct.pack("<BQ", 0xb0, 1 << 63 | pc)
    if tid is not None:
        packets += struct.pack("<BI", 0x64, tid)
    packets += bytes([0x49, store] if address else [0x4a, 1] if target else [0x48, 0])
    packets += struct.pack("<BHBHBH", 0x52, events, 0x99, 3, 0x98, latency)
    if address:
        packets += struct.pack("<BQ", 0xb2, address)
    if target:
        packets += struct.pack("<BQ", 0xb1, 1 << 63 | target)
    if source is not None:
        packets += struct.pack("<BH", 0x53, source)
    return packets + bytes(3) + struct.pack("<BQ", 0x71, ticks)


def spe_operations(cpu):
    """Loads from each data source, stores, branches and plain operations, at times that interleave with others'."""
    kinds = [dict(address=0x5a00_0000_0000_9000 + source, source=source, events=0x16 | (0x128 if source else 0))
             for source in (0, *range(8, 15))]
    kinds += [dict(address=0x9100, store=True, events=0x16), dict(target=TEXT + 0x800, events=0x82), {}]
    return [spe_operation(TEXT + 4 * i + 0x100 * cpu, 100_000 + 1000 * i + 500 * cpu, latency=10 + i, **kind)
            for i, kind in enumerate(kinds)]


def spe(version=1):
    """An SPE file without its AUX data. A tick is 2.5 ns."""
    built = Builder(arch="aarch64", cpu_id=NEOVERSE_N1)
    built.event("arm_spe_0//", kind=SPE_TYPE, config=1, fields=ADDR | WEIGHT | DATA_SRC, pmu="arm_spe_0")
    built.record(79, built.pack("5QBB", 1, 5, 100, 0, 0, 1, 0))
    words = [SPE_TYPE, 1]
    if version == 2:
        words = [2, 4, SPE_TYPE, 2]
        for cpu in range(2):
            words += [0x1010101010101010, cpu, 3, int(NEOVERSE_N1, 16), SPE_TYPE, 256]
    built.record(70, built.pack(f"II{len(words)}Q", 4, 0, *words))
    built.process()
    return built


def spe_on_two_cpus(version=1):
    built = spe(version)
    for cpu in range(2):
        built.aux(b"".join(spe_operations(cpu)), cpu)
    return built


def ibs():
    """Raw op samples: an L1 hit, a locked DRAM load that missed both TLBs, a store in L2, a mispredicted branch."""
    built = Builder(cpu_id="AuthenticAMD,25,17,1")
    built.event("ibs_op//", kind=IBS_TYPE, fields=RAW, pmu="ibs_op")
    built.process()
    valid = 3 << 17
    ops = [(0, valid | 1), (3, valid | 1 | 0b1100 | 1 << 7 | 1 << 15 | 1 << 20 | 310 << 32), (0, valid | 2 | 1 << 7),
           (0, 0)]
    for i, (data2, data3) in enumerate(ops):
        ip = TEXT + 16 * i
        data = (50 + i) << 16 | (0 if data3 else 7 << 35)
        registers = built.pack("I8Q", 0x83f, 3 << 17, ip, data, data2, data3, 0x7f0000 + i, 0x120000 + i, TEXT + 0x800)
        built.sample(ip, 1000 + i, built.pack("I", len(registers)) + registers, misc=USER | EXACT)
    return built
