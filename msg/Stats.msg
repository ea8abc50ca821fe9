# The cost and yield of one stereo pair. The header is that of its left image.
std_msgs/Header header

float32 matching_ms     # in the network and its filters
float32 transport_ms    # in the middleware's publish calls
float32 latency_ms      # from the pair's arrival until all its outputs were published
float32 valid_share     # of the image's pixels, from 0 to 1
float32 stamp_skew_ms   # right stamp less left stamp

# Totals since the node was activated.
uint64 skipped_pairs    # overtaken by a newer pair
uint64 unpaired_images
