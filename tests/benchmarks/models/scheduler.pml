#define JOBS 9
byte phase[JOBS]; bool urgent[JOBS]; byte count;
hidden byte job;
#define SUBMIT(u) :: d_step { count < JOBS -> job = 0; do :: phase[job] != 0 -> job++ :: else -> break od; \
       phase[job] = 1; urgent[job] = u; count++ }
#define JOB(j) :: d_step { phase[j] == 1 -> phase[j] = 2 } \
  :: d_step { phase[j] == 2 -> phase[j] = 0; urgent[j] = 0; count-- }
active proctype scheduler() {
end: do SUBMIT(0) SUBMIT(1) JOB(0) JOB(1) JOB(2) JOB(3) JOB(4) JOB(5) JOB(6) JOB(7) JOB(8) od
}
