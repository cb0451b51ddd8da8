/* protobuf-c includes a header for every import. Only the protoc plugin reads the options in
 * options.proto, so this one is empty, which spares each module the code for descriptor.proto. */
#pragma once
