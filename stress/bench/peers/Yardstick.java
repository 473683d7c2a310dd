// The driver and workloads of the folder above, for HotSpot's collectors.
import java.util.Arrays;
import java.util.concurrent.Phaser;
import java.util.concurrent.locks.LockSupport;

public final class Yardstick {
    interface Workload {
        long serve(long index, long random);
        long audit();
    }

    static long scramble(long x) {
        x = (x ^ (x >>> 32)) * 0xD6E8FEB86659FD93L;
        x = (x ^ (x >>> 32)) * 0xD6E8FEB86659FD93L;
        return (x ^ (x >>> 32)) >>> 1;
    }

    static byte[] filled(long length, long fill) {
        byte[] bytes = new byte[(int) length];
        Arrays.fill(bytes, (byte) fill);
        return bytes;
    }

    static final class Tree {
        final Tree left, right;
        Tree(Tree left, Tree right) { this.left = left; this.right = right; }
        static Tree grow(int depth) { return depth == 0 ? new Tree(null, null) : new Tree(grow(depth - 1), grow(depth - 1)); }
        long count() { return left == null ? 1 : 1 + left.count() + right.count(); }
    }

    static final class Trees implements Workload {
        final Tree lasting;
        Trees(long nodes) { lasting = Tree.grow(63 - Long.numberOfLeadingZeros(nodes / 2 | 1)); }
        public long serve(long index, long random) { return Tree.grow(4 + Long.numberOfTrailingZeros((index + 1) | 1 << 14)).count(); }
        public long audit() { return lasting.count(); }
    }

    static final class Entry {
        Entry next;
        final byte[] value;
        final long key, length;
        Entry(long key, long length, long fill, Entry next) {
            this.value = filled(length, fill); this.key = key; this.length = length; this.next = next;
        }
        static long sum(Entry e) {
            long sum = 0;
            for (; e != null; e = e.next) sum += e.key + (e.value[0] & 255) + (e.value[(int) e.length - 1] & 255);
            return sum;
        }
    }

    static final class Cache implements Workload {
        final Entry[] table;
        static long valueLength(long random) { return 32 + (random >>> 40) % 384; }
        Cache(long keys) {
            table = new Entry[(int) ((keys + 1) / 2)];
            for (int key = 0; key < 2 * table.length; key++)
                table[key % table.length] = new Entry(key, valueLength(scramble(key)), key, table[key % table.length]);
        }
        public long serve(long index, long random) {
            long key = random % (2L * table.length);
            int bucket = (int) (key % table.length);
            Entry headers = null;
            for (int i = 0; i < 8; i++) headers = new Entry(i, 16 + 4 * i, index + i, headers);
            Entry before = null, found = table[bucket];
            for (; found.key != key; found = found.next) before = found;
            long sum = found.length;
            if (random >>> 62 != 0) {
                Entry fresh = new Entry(key, valueLength(random), index, found.next);
                if (before != null) before.next = fresh; else table[bucket] = fresh;
            } else {
                sum += found.value.clone()[(int) (index % found.length)] & 255;
            }
            return sum + Entry.sum(headers);
        }
        public long audit() {
            long sum = 0;
            for (Entry head : table) sum += Entry.sum(head);
            return sum;
        }
    }

    static final class Queue implements Workload {
        static final int MESSAGE = 1024;
        final byte[][] ring;
        Queue(long messages) {
            ring = new byte[(int) messages][];
            for (int i = 0; i < ring.length; i++) ring[i] = filled(MESSAGE, i);
        }
        public long serve(long index, long random) {
            int slot = (int) (index % ring.length);
            long sum = ring[slot][(int) (random % MESSAGE)] & 255;
            ring[slot] = filled(MESSAGE, random);
            return sum;
        }
        public long audit() {
            long sum = 0;
            for (int i = 0; i < ring.length; i++) sum += ring[i][i % MESSAGE] & 255;
            return sum;
        }
    }

    static final class Line {
        Line chain, newer, older;
        byte[] value;
        long key;
        void unlink() { newer.older = older; older.newer = newer; }
    }

    static final class Lru implements Workload {
        static final int LINE_BYTES = 100;
        final Line[] table;
        final Line ends = new Line();
        Lru(long lines) {
            ends.newer = ends.older = ends;
            table = new Line[(int) lines];
            for (long key = 0; key < lines; key++) add(key, key);
        }
        void makeNewest(Line l) {
            Line newest = ends.older;
            l.newer = ends; l.older = newest; newest.newer = l; ends.older = l;
        }
        void add(long key, long fill) {
            int bucket = (int) (key % table.length);
            Line fresh = new Line();
            fresh.key = key; fresh.value = filled(LINE_BYTES, fill); fresh.chain = table[bucket];
            table[bucket] = fresh;
            makeNewest(fresh);
        }
        void evict() {
            Line oldest = ends.newer, before = null;
            int bucket = (int) (oldest.key % table.length);
            for (Line l = table[bucket]; l != oldest; l = l.chain) before = l;
            if (before != null) before.chain = oldest.chain; else table[bucket] = oldest.chain;
            oldest.unlink();
            oldest.chain = oldest.newer = null;
        }
        public long serve(long index, long random) {
            long keys = 3L * table.length, key = random % keys * ((random >>> 32) % keys) / keys;
            Line found = table[(int) (key % table.length)];
            while (found != null && found.key != key) found = found.chain;
            if (found == null) {
                evict();
                add(key, index);
                return 1;
            }
            found.unlink();
            makeNewest(found);
            return found.value[(int) (index % LINE_BYTES)] & 255;
        }
        public long audit() {
            long sum = 0;
            for (Line l = ends.older; l != ends; l = l.older) sum = 31 * sum + l.key + (l.value[0] & 255);
            return sum;
        }
    }

    static final class Sessions implements Workload {
        static final int SESSIONS = 10000, EVENTS = 8;
        final Trees lasting;
        final Entry[] ring = new Entry[SESSIONS];
        Sessions(long nodes) { lasting = new Trees(nodes); }
        public long serve(long index, long random) {
            int slot = (int) (random % SESSIONS);
            long sum = Tree.grow(3).count();
            ring[slot] = new Entry(index, 24 + (random >>> 40) % 64, random, ring[slot]);
            if (index % EVENTS == 0) {
                int oldest = (int) (index / EVENTS % SESSIONS);
                sum += Entry.sum(ring[oldest]);
                ring[oldest] = null;
            }
            return sum;
        }
        public long audit() {
            long sum = lasting.audit();
            for (Entry events : ring) sum += Entry.sum(events);
            return sum;
        }
    }

    static final class Buffers implements Workload {
        static final int IN_FLIGHT = 8, SHORTEST_BODY = 8192;
        final Trees lasting;
        final byte[][] ring = new byte[IN_FLIGHT][];
        Buffers(long nodes) {
            lasting = new Trees(nodes);
            for (int i = 0; i < IN_FLIGHT; i++) ring[i] = filled(SHORTEST_BODY, i);
        }
        public long serve(long index, long random) {
            int slot = (int) (index % IN_FLIGHT);
            long least = (long) SHORTEST_BODY << random % 8, sum = ring[slot][(int) (random % SHORTEST_BODY)] & 255;
            ring[slot] = filled(least + (random >>> 20) % least, random >>> 8);
            return sum;
        }
        public long audit() { return lasting.audit(); }
    }

    static final int SUB_BUCKETS = 32, BUCKETS = 60 * SUB_BUCKETS;
    static String name;
    static long threads, size, requests, rate;
    static Phaser allThreads;

    static Workload setup(long size) {
        switch (name) {
            case "trees": return new Trees(size);
            case "cache": return new Cache(size);
            case "lru": return new Lru(size);
            case "sessions": return new Sessions(size);
            case "buffers": return new Buffers(size);
            default: return new Queue(size);
        }
    }

    static final class Shard extends Thread {
        long id, checksum, began, ended;
        long[] histogram;

        // Short calls, so that the warm-up compiles the very method that is timed.
        long serveRange(Workload state, long from, long to, long time) {
            long interval = rate > 0 ? 1000000000L * threads / rate : 0, sum = 0;
            for (long i = from; i < to; i++) {
                long due = rate > 0 ? began + i * interval : time;
                for (; time < due; time = System.nanoTime()) LockSupport.parkNanos(due - time);
                sum += state.serve(i, scramble(i * threads + id + 1));
                time = System.nanoTime();
                int shift = 58 - Long.numberOfLeadingZeros((time - due) | SUB_BUCKETS);
                histogram[shift * SUB_BUCKETS + (int) ((time - due) >>> shift)]++;
            }
            checksum += sum;
            return time;
        }

        void serve(Workload state, long count) {
            histogram = new long[BUCKETS];
            checksum = 0;
            long time = began = System.nanoTime();
            for (long i = 0; i < count; i += 64) time = serveRange(state, i, Math.min(i + 64, count), time);
            ended = time;
        }

        public void run() {
            serve(setup(1000), Math.min(300000, requests / threads / 3)); // untimed, for the compiler
            Workload state = setup(size / threads);
            allThreads.arriveAndAwaitAdvance();
            serve(state, requests / threads);
            allThreads.arriveAndAwaitAdvance();
            checksum += state.audit();
        }
    }

    public static void main(String[] args) throws InterruptedException {
        name = args[0];
        threads = Long.parseLong(args[1]);
        size = Long.parseLong(args[2]);
        requests = Long.parseLong(args[3]);
        rate = Long.parseLong(args[4]);
        allThreads = new Phaser((int) threads);
        Shard[] shards = new Shard[(int) threads];
        for (int i = 0; i < threads; i++) {
            shards[i] = new Shard();
            shards[i].id = i;
            shards[i].start();
        }
        long checksum = 0, began = Long.MAX_VALUE, ended = Long.MIN_VALUE;
        long[] histogram = new long[BUCKETS];
        for (Shard s : shards) {
            s.join();
            checksum += s.checksum;
            began = Math.min(began, s.began);
            ended = Math.max(ended, s.ended);
            for (int b = 0; b < BUCKETS; b++) histogram[b] += s.histogram[b];
        }
        System.out.println("{\"checksum\":\"" + Long.toHexString(checksum) + "\",\"began\":" + began + ",\"ended\":" + ended
                + ",\"histogram\":" + Arrays.toString(histogram) + "}");
    }
}
