# What the files of vectors share.

type decimal | bytes | name=org.apache.kafka.connect.data.Decimal | version=1 | param=scale:2
type date | int32 | name=org.apache.kafka.connect.data.Date | version=1
type time | int32 | name=org.apache.kafka.connect.data.Time | version=1
type timestamp | int64 | name=org.apache.kafka.connect.data.Timestamp | version=1
type micros | int64 | name=io.debezium.time.MicroTimestamp | version=1
type zoned | string | name=io.debezium.time.ZonedTimestamp | version=1
type kind | string? | default="misc"
type seven | int32? | default=7
type tags | array? | elem=string?
type counts | map? | key=string | elem=int32
type key | struct | name=s.public.t.Key | id:int32 n:seven
type row | struct? | name=s.public.t.Value | version=3 | doc=d | param=p:q | id:int32 kind:kind n:int64?
type source | struct | name=Source | connector:string ts_ms:int64 ts_us:int64? ts_ns:int64? table:string
type event | struct | name=s.public.t.Envelope | version=2 | before:row after:row source:source op:string ts_ms:int64?
type beat | struct | name=Heartbeat | ts_ms:int64

records row | key=key [1,2] | header=run string "r" | value=row | [1,"toys",2] | [2,null,null] | null
records event | key=key [1,null] | header=run string "r" | value=event | [null,[1,"toys",2],["pg",5,null,null,"t"],"c",6] | [[1,"toys",2],[1,null,2],["pg",5,null,null,"t"],"u",6] | [[3,"gone",null],null,["pg",5,null,null,"t"],"d",6] | [null,null,["pg",5,null,null,"t"],"t",6]
records tombstone | key=key [1,2] | header=run string "r"
records keyless | value=row | [1,"toys",2]
records plain | key=string "k" | value=int32 | 5
records beat | topic=beats | value=beat | [5]
