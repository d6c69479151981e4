#define BINS 6
#define ROOM 8
byte stock[BINS]; byte phase;
#define RECEIVE(b, n) :: d_step { phase == 0 && stock[b] + n <= ROOM -> stock[b] = stock[b] + n; phase = 1 }
#define BIN(b) RECEIVE(b, 1) RECEIVE(b, 2) \
  :: d_step { (phase == 1 || phase == 2) && stock[b] > 0 && stock[(b + 1) % BINS] < ROOM -> \
       stock[b]--; stock[(b + 1) % BINS]++; phase++ } \
  :: d_step { phase > 0 && stock[b] > 0 -> stock[b]--; phase = 0 }
active proctype warehouse() {
end: do BIN(0) BIN(1) BIN(2) BIN(3) BIN(4) BIN(5) od
}
