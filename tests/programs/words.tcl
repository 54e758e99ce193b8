# Counts and sorts made-up words for ever.
proc tally {round} {
    set counts [dict create]
    for {set i 0} {$i < 60} {incr i} {
        dict incr counts [string toupper [format w%x [expr {$i * $round * 7919 % 251}]]]
    }
    return [regsub -all {W(\d)} [lsort -dictionary [dict keys $counts]] {<\1>}]
}
for {set round 0} {1} {incr round} { tally $round }
