// The driver and workloads of the folder above, for Go's collector. Needs Go 1.22.
package main

import (
	"encoding/json"
	"math/bits"
	"os"
	"strconv"
	"sync"
	"syscall"
	"time"
)

type workload interface {
	serve(index, random uint64) uint64
	audit() uint64
}

func scramble(x uint64) uint64 {
	x = (x ^ x>>32) * 0xD6E8FEB86659FD93
	x = (x ^ x>>32) * 0xD6E8FEB86659FD93
	return (x ^ x>>32) >> 1
}

var pattern [256][1024]byte // Go has no memset; a copy is the nearest in speed

func filled(length, fill uint64) []byte {
	bytes := make([]byte, length)
	for done := copy(bytes, pattern[fill&255][:]); done < len(bytes); {
		done += copy(bytes[done:], bytes[:min(done, 16384)])
	}
	return bytes
}

type tree struct{ left, right *tree }

func grow(depth int) *tree {
	if depth == 0 {
		return &tree{}
	}
	return &tree{grow(depth - 1), grow(depth - 1)}
}

func (t *tree) audit() uint64 {
	if t.left == nil {
		return 1
	}
	return 1 + t.left.audit() + t.right.audit()
}

func (t *tree) serve(index, _ uint64) uint64 {
	return grow(4 + bits.TrailingZeros64((index+1)|1<<14)).audit()
}

type entry struct {
	next  *entry
	value []byte
	key   uint64
}

func (e *entry) sum() (sum uint64) {
	for ; e != nil; e = e.next {
		sum += e.key + uint64(e.value[0]) + uint64(e.value[len(e.value)-1])
	}
	return
}

type cache []*entry

func valueLength(random uint64) uint64 { return 32 + (random>>40)%384 }

func newCache(keys uint64) cache {
	buckets := (keys + 1) / 2
	table := make(cache, buckets)
	for key := range 2 * buckets {
		table[key%buckets] = &entry{table[key%buckets], filled(valueLength(scramble(key)), key), key}
	}
	return table
}

func (table cache) serve(index, random uint64) uint64 {
	buckets := uint64(len(table))
	key := random % (2 * buckets)
	var headers *entry
	for i := range uint64(8) {
		headers = &entry{headers, filled(16+4*i, index+i), i}
	}
	link := &table[key%buckets]
	for (*link).key != key {
		link = &(*link).next
	}
	found := *link
	sum := uint64(len(found.value))
	if random>>62 != 0 {
		*link = &entry{found.next, filled(valueLength(random), index), key}
	} else {
		reply := make([]byte, len(found.value))
		copy(reply, found.value)
		sum += uint64(reply[index%uint64(len(reply))])
	}
	return sum + headers.sum()
}

func (table cache) audit() (sum uint64) {
	for _, head := range table {
		sum += head.sum()
	}
	return
}

const message = 1024

type queue [][]byte

func newQueue(messages uint64) queue {
	ring := make(queue, messages)
	for i := range ring {
		ring[i] = filled(message, uint64(i))
	}
	return ring
}

func (ring queue) serve(index, random uint64) uint64 {
	slot := index % uint64(len(ring))
	sum := uint64(ring[slot][random%message])
	ring[slot] = filled(message, random)
	return sum
}

func (ring queue) audit() (sum uint64) {
	for i, bytes := range ring {
		sum += uint64(bytes[i%message])
	}
	return
}

const lineBytes = 100

type line struct {
	chain, newer, older *line
	value               []byte
	key                 uint64
}

func (l *line) unlink() { l.newer.older, l.older.newer = l.older, l.newer }

type lru struct {
	table []*line
	ends  *line
}

func newLru(lines uint64) lru {
	c := lru{make([]*line, lines), &line{}}
	c.ends.newer, c.ends.older = c.ends, c.ends
	for key := range lines {
		c.add(key, key)
	}
	return c
}

func (c lru) bucket(key uint64) **line { return &c.table[key%uint64(len(c.table))] }

func (c lru) makeNewest(l *line) {
	newest := c.ends.older
	l.newer, l.older, newest.newer, c.ends.older = c.ends, newest, l, l
}

func (c lru) add(key, fill uint64) {
	link := c.bucket(key)
	*link = &line{chain: *link, value: filled(lineBytes, fill), key: key}
	c.makeNewest(*link)
}

func (c lru) evict() {
	oldest := c.ends.newer
	link := c.bucket(oldest.key)
	for *link != oldest {
		link = &(*link).chain
	}
	*link = oldest.chain
	oldest.unlink()
	oldest.chain, oldest.newer = nil, nil
}

func (c lru) serve(index, random uint64) uint64 {
	keys := 3 * uint64(len(c.table))
	key := random % keys * ((random >> 32) % keys) / keys
	found := *c.bucket(key)
	for found != nil && found.key != key {
		found = found.chain
	}
	if found == nil {
		c.evict()
		c.add(key, index)
		return 1
	}
	found.unlink()
	c.makeNewest(found)
	return uint64(found.value[index%lineBytes])
}

func (c lru) audit() (sum uint64) {
	for l := c.ends.older; l != c.ends; l = l.older {
		sum = 31*sum + l.key + uint64(l.value[0])
	}
	return
}

func lastingTree(nodes uint64) *tree { return grow(63 - bits.LeadingZeros64(nodes/2|1)) }

const sessionCount, eventCount = 10000, 8

type sessions struct {
	lasting *tree
	ring    cache
}

func (s sessions) serve(index, random uint64) uint64 {
	slot, sum := random%sessionCount, grow(3).audit()
	s.ring[slot] = &entry{s.ring[slot], filled(24+(random>>40)%64, random), index}
	if index%eventCount == 0 {
		oldest := &s.ring[index/eventCount%sessionCount]
		sum += (*oldest).sum()
		*oldest = nil
	}
	return sum
}

func (s sessions) audit() uint64 { return s.lasting.audit() + s.ring.audit() }

const inFlight, shortestBody = 8, 8192

type buffers struct {
	lasting *tree
	ring    [inFlight][]byte
}

func newBuffers(nodes uint64) *buffers {
	b := &buffers{lasting: lastingTree(nodes)}
	for i := range b.ring {
		b.ring[i] = filled(shortestBody, uint64(i))
	}
	return b
}

func (b *buffers) serve(index, random uint64) uint64 {
	least := uint64(shortestBody) << (random % 8)
	sum := uint64(b.ring[index%inFlight][random%shortestBody])
	b.ring[index%inFlight] = filled(least+(random>>20)%least, random>>8)
	return sum
}

func (b *buffers) audit() uint64 { return b.lasting.audit() }

const subBuckets, buckets = 32, 60 * 32

type shard struct {
	checksum, began, ended uint64
	histogram              [buckets]uint64
}

var epoch = time.Now()

func now() uint64 { return uint64(time.Since(epoch)) }

func setup(size uint64) workload {
	switch os.Args[1] {
	case "trees":
		return lastingTree(size)
	case "cache":
		return newCache(size)
	case "lru":
		return newLru(size)
	case "sessions":
		return sessions{lastingTree(size), make(cache, sessionCount)}
	case "buffers":
		return newBuffers(size)
	}
	return newQueue(size)
}

func number(position int) uint64 {
	n, err := strconv.ParseUint(os.Args[position], 10, 64)
	if err != nil {
		panic(err)
	}
	return n
}

func main() {
	threads, size, requests, rate := number(2), number(3), number(4), number(5)
	for fill := range pattern {
		for i := range pattern[fill] {
			pattern[fill][i] = byte(fill)
		}
	}
	shards := make([]shard, threads)
	var ready, served, done sync.WaitGroup
	done.Add(int(threads))
	ready.Add(int(threads))
	served.Add(int(threads))
	for id := range threads {
		go func() {
			defer done.Done()
			self, state := &shards[id], setup(size/threads)
			ready.Done()
			ready.Wait()
			self.began = now()
			at, checksum := self.began, uint64(0)
			for i := range requests / threads {
				due := at
				if rate > 0 {
					due = self.began + i*(1000000000*threads/rate)
				}
				for ; at < due; at = now() { // time.Sleep rounds short waits up to a millisecond
					wait := syscall.NsecToTimespec(int64(due - at))
					syscall.Nanosleep(&wait, nil)
				}
				checksum += state.serve(i, scramble(i*threads+id+1))
				at = now()
				shift := 58 - bits.LeadingZeros64((at-due)|subBuckets)
				self.histogram[shift*subBuckets+int((at-due)>>shift)]++
			}
			self.ended = at
			served.Done()
			served.Wait()
			self.checksum = checksum + state.audit()
		}()
	}
	done.Wait()

	all := shards[0]
	for _, s := range shards[1:] {
		all.checksum += s.checksum
		all.began, all.ended = min(all.began, s.began), max(all.ended, s.ended)
		for b, count := range s.histogram {
			all.histogram[b] += count
		}
	}
	report := map[string]any{
		"checksum": strconv.FormatUint(all.checksum, 16), "began": all.began, "ended": all.ended, "histogram": all.histogram,
	}
	if err := json.NewEncoder(os.Stdout).Encode(report); err != nil {
		panic(err)
	}
}
