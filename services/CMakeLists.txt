troupe_layer(services
    USES runtime io
    LIBRARIES PkgConfig::jansson PkgConfig::microhttpd PkgConfig::openssl PkgConfig::sodium
              PkgConfig::sqlite PkgConfig::yaml troupe_with_ETCD troupe_with_POSTGRES)

foreach(service admin cluster elastic etcd gate location node store)
    add_subdirectory(${service})
endforeach()
