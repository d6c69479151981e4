#define N 5
byte phase[N]; byte level[N]; byte victim[N]; byte scanned[N];
#define CRITICAL ((phase[0] == 3) + (phase[1] == 3) + (phase[2] == 3) + (phase[3] == 3) + (phase[4] == 3))
#define THREAD(p) \
  :: d_step { phase[p] == 0 -> level[p] = 1; phase[p] = 1 } \
  :: d_step { phase[p] == 1 -> victim[level[p]] = p; phase[p] = 2 } \
  :: d_step { phase[p] == 2 && (scanned[p] == p || level[scanned[p]] < level[p] || victim[level[p]] != p) -> \
       scanned[p] = (scanned[p] + 1) % N; \
       if :: scanned[p] > 0 :: scanned[p] == 0 && level[p] == N - 1 -> phase[p] = 3; assert(CRITICAL <= 1) \
          :: else -> level[p]++; phase[p] = 1 fi } \
  :: d_step { phase[p] == 3 -> level[p] = 0; phase[p] = 0 }
active proctype lock() {
end: do THREAD(0) THREAD(1) THREAD(2) THREAD(3) THREAD(4) od
}
