"""Big-endian, SPE and IBS files, which are built here and compared with what perf makes of them."""
import re

import built_files
from built_files import PID, TEXT, Builder, spe_operation
from support import Case


class Built(Case):
    def save(self, contents, name="built.data"):
        (self.dir / name).write_bytes(contents)
        return name

    def script(self, path, fields, *options):
        text = self.precip("script", "--skid=off", "--ns", "-F", fields, "-i", path, *options).stdout
        return [line.split() for line in text.splitlines()]

    def perf_script(self, path, fields, *options):
        text = self.perf("script", "--ns", "-F", fields, "-i", path, *options, version="perf7").stdout
        return [line.split() for line in text.splitlines()]

    def shares(self, path, key, *options):
        rows = self.json("report", "-s", key, "-i", path, *options)["events"][0]["rows"]
        return {row[key]: row["samples"] for row in rows}


class ByteOrder(Built):
    FIELDS = "comm,tid,cpu,time,period,event,ip,dso"

    def test_both_orders_read_alike_in_both_forms(self):
        def all_of(contents):
            path = self.save(contents)
            return (self.script(path, self.FIELDS + ",addr,data_src,weight,brstack,uregs"),
                    self.json("evlist", "-v", "-i", path))
        little, big = built_files.every_field("<"), built_files.every_field(">")
        expected = all_of(little.file())
        self.assertEqual([event["samples"] for event in expected[1]["events"]], [12, 12])
        for contents in big.file(), big.pipe(), little.pipe():
            self.assertEqual(all_of(contents), expected)

    def test_big_endian_reads_as_in_perf(self):
        built = built_files.every_field(">")
        path = self.save(built.file())
        self.assertEqual(self.script(path, self.FIELDS, "-G"), self.perf_script(path, self.FIELDS, "-G"))
        del built.events[1]
        built.data = built.data[:built.data.index(built.pack("Q", 101)) - 8]
        path = self.save(built.file())
        for fields in "addr,data_src,weight", "brstack":
            self.assertEqual(self.script(path, fields), self.perf_script(path, fields))

    def test_inject_writes_it_in_native_order(self):
        path = self.save(built_files.every_field(">").file())
        self.precip("inject", "--skid=off", "-i", path, "-o", "native.data")
        fields = self.FIELDS + ",addr,data_src,weight,brstack"
        self.assertEqual(self.script("native.data", fields), self.script(path, fields))


class Descriptions(Built):
    def one_event(self, name="cycles", attr_size=128, **event):
        built = Builder(attr_size=attr_size)
        built.event(name, **event)
        built.process()
        built.sample(TEXT, 1000)
        return built

    def test_attrs_of_any_length(self):
        for size in 64, 72, 96, 112, 136, 144, 512:
            built = self.one_event(attr_size=size)
            for contents in built.file(), built.pipe():
                self.assertEqual(self.shares(self.save(contents), "comm"), {"worker": 1})

    def test_events_without_a_name_get_one_from_their_attr(self):
        for kind, config, name in ((0, 0, "cycles:uh"), (1, 2, "page-faults:uh"), (4, 0x1a8, "r1a8:uh"),
                                   (3, 0x10000, "L1-dcache-load-misses:uh")):
            path = self.save(self.one_event("", kind=kind, config=config).file())
            self.assertEqual(self.json("evlist", "-i", path)["events"][0]["name"], name)

    def test_unknown_records_and_features_are_skipped_and_counted(self):
        built = self.one_event()
        for kind in 50, 200:
            built.record(kind, b"from the future")
        built.sample(TEXT, 1001)
        built.features[99] = b"also new"
        for contents in built.file(), built.pipe():
            stats = self.json("report", "--stats", "-i", self.save(contents))["files"][0]
            self.assertEqual((stats["unknown_records"], stats["unknown_features"], stats["records"]["SAMPLE"]),
                             (2, 1, 2))

    def test_a_sample_without_a_time_stays_behind_its_mapping(self):
        built = self.one_event()
        built.sample(TEXT, 0)
        self.assertEqual(self.shares(self.save(built.file()), "dso"), {"worker": 2})

    def test_deferred_frames_are_found_out_of_order_and_rounds_later(self):
        built = Builder()
        built.event("cycles", fields=built_files.CALLCHAIN)
        built.process()
        for cookie in range(100):
            built.sample(TEXT, 1000 + cookie, built.pack("3Q", 2, 2**64 - 640, cookie))
            built.record(68, b"")
        for cookie in range(99, 0, -1):
            built.side_record(22, built.pack("4Q", cookie, 2, TEXT, TEXT + cookie), time=2000 + cookie)
        text = self.precip("script", "-F", "ip", "-i", self.save(built.file())).stdout
        stacks = [[int(word, 16) for word in stack.split()] for stack in text.strip().split("\n\n")]
        self.assertEqual(stacks, [[TEXT]] + [[TEXT, TEXT + cookie] for cookie in range(1, 100)])

    def test_evlist_explains_a_mix_of_exact_and_inexact_samples(self):
        path = self.save(built_files.every_field("<").file())
        events = self.json("evlist", "-i", path)["events"]
        self.assertEqual([(event["precision"], event["exact_samples"]) for event in events],
                         [("mixed", 8), ("skid", 0)])
        self.assertIn("only 8 of its 12 samples are exact", self.precip("evlist", "-i", path).stdout)

    def test_evlist_reads_a_large_file_only_as_far_as_its_verdict_needs(self):
        def verdict(kind, exact_samples):
            built = Builder()
            built.event("event", kind=kind, precise=2)
            for i in range(200000):
                built.sample(TEXT, 1000 + i, misc=built_files.USER | (built_files.EXACT if i < exact_samples else 0))
                if i % 1000 == 0:
                    built.record(68, b"")
            return self.precip("evlist", "-i", self.save(built.file())).stdout

        self.assertRegex(verdict(kind=1, exact_samples=0), r"skid: .* \(0 of the first \d+\)")
        self.assertIn("mixed: only 199999 of ", verdict(kind=0, exact_samples=199999))
        self.assertIn("exact: all of its 200000 samples", verdict(kind=0, exact_samples=200000))

    def test_samples_keep_their_command_when_another_process_takes_the_thread_id(self):
        built = Builder()
        built.event("cycles")
        built.process()
        for i in range(15):
            built.sample(TEXT + i, 1000 + i, pid=PID if i < 10 else PID + 1)
        self.assertEqual(self.shares(self.save(built.file()), "comm"), {"worker": 10, f":{PID}": 5})

    def test_branch_keys(self):
        path = self.save(built_files.every_field("<").file())
        self.assertEqual(self.shares(path, "mispredict", "-b"), {"Y": 6, "N": 6})
        self.assertEqual(self.shares(path, "dso_from", "-b"), {"worker": 11, "[unknown]": 1})
        self.assertEqual(self.shares(path, "dso_to", "-b"), {"worker": 12})
        self.assertEqual(self.shares(path, "cycles", "-b"), {str(300 + i): 1 for i in range(12)})

    def test_too_many_events_are_refused(self):
        built = Builder()
        for _ in range(16385):
            built.event("cycles")
        self.refused("evlist", "-i", self.save(built.file()), naming="16384 events")


class Tracepoints(Built):
    def test_the_name_and_the_fields_come_from_the_format(self):
        for order in "<>":
            built = built_files.tracepoint('"whole=%d parts=%d", REC->whole, REC->parts', order)
            self.assertEqual(self.script(self.save(built.file()), "event,trace"),
                             [["test:share:", "whole=12", f"parts={parts}"] for parts in (3, 0)])

    def test_a_format_that_divides_by_zero_does_not_crash(self):
        path = self.save(built_files.tracepoint('"%d", REC->whole / REC->parts').file())
        self.assertEqual(len(self.script(path, "event,trace")), 2)


class Spe(Built):
    def test_operations_decode_as_in_perf(self):
        for version in 1, 2:
            path = self.save(built_files.spe_on_two_cpus(version).file())
            fields = "comm,tid,cpu,time,ip,weight,dso"
            ours = self.script(path, fields)
            self.assertEqual(len(ours), 22)
            self.assertEqual(ours, self.perf_script(path, fields, "--itrace=i1i"))

    def test_loads_have_the_address_and_source_that_perf_gives(self):
        def loads(lines):
            """Without the source as a number, and without the level of a remote hit, which perf leaves open."""
            return [" ".join(line[:1] + line[2:]).replace("Remote Any cache hit", "N/A")
                    for line in lines if "LOAD|LVL" in line]
        path = self.save(built_files.spe_on_two_cpus().file())
        ours = loads(self.script(path, "addr,data_src"))
        self.assertEqual(len(ours), 16)
        self.assertEqual(ours, loads(self.perf_script(path, "addr,data_src", "--itrace=M")))

    def test_each_operation_counts_once_and_is_exact(self):
        built = built_files.spe_on_two_cpus()
        for contents in built.file(), built.pipe():
            path = self.save(contents)
            self.assertEqual([event["samples"] for event in self.json("report", "-i", path)["events"]], [22])
            self.assertEqual(self.script(path, "how"), [["exact"]] * 22)
            self.assertEqual(self.json("evlist", "-i", path)["events"][0]["precision"], "exact")
            self.assertEqual(self.shares(path, "mispredict", "-b"), {"Y": 2})

    def test_without_a_context_packet_the_task_follows_from_switches(self):
        built = built_files.spe()
        for time, tid in (2000, 7001), (4000, 7002):
            built.side_record(15, built.pack("II", PID, tid), misc=1 << 13, time=time)
        built.aux(spe_operation(TEXT, 800, tid=None) + spe_operation(TEXT, 1600, tid=None), 0)
        self.assertEqual(self.script(self.save(built.file()), "pid,tid"), [[f"{PID}/7001"], [f"{PID}/7002"]])

    def test_an_operation_may_span_two_chunks(self):
        built = built_files.spe()
        packets = b"".join(built_files.spe_operations(0))
        built.aux(packets[:56], 0)
        built.aux(packets[56:], 0, offset=56)
        self.assertEqual(self.script(self.save(built.file()), "ip"), [[f"{TEXT + 4 * i:x}"] for i in range(11)])

    def test_inject_turns_operations_into_samples_that_perf_reads(self):
        path = self.save(built_files.spe_on_two_cpus().file())
        self.precip("inject", "-i", path, "-o", "samples.data")
        fields = "tid,time,addr,data_src,weight,ip"
        self.assertEqual(self.perf_script("samples.data", fields), self.script(path, fields))


class Ibs(Built):
    def test_raw_registers_decode_as_in_perf(self):
        path = self.save(built_files.ibs().file())
        dump = self.perf("report", "-D", "-i", path, version="perf7").stdout
        ours = self.script(path, "addr,weight,phys_addr")[:3]
        self.assertEqual([int(line[0], 16) for line in ours],
                         [int(found, 16) for found in re.findall(r"IbsDCLinAd:\s*(\w+)", dump)])
        self.assertEqual([int(line[2], 16) for line in ours],
                         [int(found, 16) for found in re.findall(r"IbsDCPhysAd:\s*(\w+)", dump)])
        self.assertEqual([line[1] for line in ours], re.findall(r"DcMissLat\s*(\d+)", dump)[:3])
        self.assertEqual(set(self.shares(path, "local_ins_lat")), set(re.findall(r"TagToRetCtr\s*(\d+)", dump)))
        self.assertEqual(dump.count("OpBrnMisp 1"), 1)
        self.assertEqual(self.script(path, "brstack")[3], [f"{TEXT + 48:#x}/{TEXT + 0x800:#x}/M/-/-/53//-"])

    def test_memory_keys(self):
        path = self.save(built_files.ibs().file())
        self.assertEqual(self.shares(path, "mem"), {"L1 hit": 1, "RAM hit": 1, "L2 hit": 1, "N/A": 1})
        self.assertEqual(self.shares(path, "tlb"), {"L1 hit": 2, "L2 miss": 1, "N/A": 1})
        self.assertEqual(self.shares(path, "locked"), {"No": 2, "Yes": 1, "N/A": 1})
        self.assertEqual(self.shares(path, "op"), {"LOAD": 2, "STORE": 1, "N/A": 1})
        self.assertEqual(self.shares(path, "dcacheline"), {"0x00000000007f0000": 3, "0x0000000000000000": 1})
