#define NUMBERS 5
#define WINDOW 3
#define LINK 5
chan packets = [LINK] of { byte, bool }; chan acks = [LINK] of { byte };
byte oldest; byte next; byte expected;
hidden byte number;
#define SEND(urgent) \
  :: d_step { len(packets) < LINK && (next - oldest + NUMBERS) % NUMBERS < WINDOW -> \
       packets ! next, urgent; next = (next + 1) % NUMBERS }
active proctype protocol() {
end: do SEND(0) SEND(1)
  :: d_step { next != oldest -> next = oldest }
  :: d_step { len(packets) > 0 -> packets ? _, _ }
  :: d_step { len(packets) > 0 && len(acks) < LINK -> packets ? number, _;
       if :: number == expected -> expected = (expected + 1) % NUMBERS :: else fi; acks ! expected }
  :: d_step { len(acks) > 0 -> acks ? _ }
  :: d_step { len(acks) > 0 -> acks ? oldest }
  od
}
